// Makes the result as if every input were read before any output is written.
//
// An input that may overlap an output is copied, unless it is the very same view, read only at the
// element being written. Outputs cannot be copied: they are refused if they are shown to overlap.
//
// The outputs are sorted by their lowest byte, so each tensor meets only those whose spans are near
// its own. Interleaved items, such as a matrix's columns, are all near each other. So an item of a
// list looks at a few, and then gives up: an input is copied, and an output is accepted.
#include "runtime/call.h"
#include <stdlib.h>

enum { NEIGHBOURS_OF_AN_ITEM = 16 };

typedef struct Operand {
  Span span;
  uintptr_t reach; // the highest end, of this output and those before it
  const DLTensor *tensor;
  int64_t item;
  int32_t parameter;
} Operand;

typedef struct Outputs {
  const Call *call;
  Operand *sorted;
  int64_t count;
} Outputs;

static Operand operand_at(const Call *call, int32_t parameter, int64_t item) {
  Operand operand = {
      .tensor = &items_of(call, parameter)[item], .item = item, .parameter = parameter};
  (void)opsmith_rt_span(operand.tensor, &operand.span);
  return operand;
}

static int compare_begins(const void *a, const void *b) {
  uintptr_t first = ((const Operand *)a)->span.begin, second = ((const Operand *)b)->span.begin;
  return (first > second) - (first < second);
}

static void sort_outputs(Outputs *outputs) {
  const Call *call = outputs->call;
  Operand *sorted = outputs->sorted;
  bool is_sorted = true;
  int64_t count = 0;
  for (uint64_t left = call->table->outputs; left; left &= left - 1)
    for (int64_t i = 0; i < count_of(call, __builtin_ctzll(left)); ++i) {
      sorted[count] = operand_at(call, __builtin_ctzll(left), i);
      if (sorted[count].span.begin == sorted[count].span.end)
        continue;
      is_sorted &= !count || sorted[count - 1].span.begin <= sorted[count].span.begin;
      ++count;
    }
  if (!is_sorted)
    qsort(sorted, count, sizeof *sorted, compare_begins);
  uintptr_t reach = 0;
  for (int64_t i = 0; i < count; ++i)
    sorted[i].reach = reach = sorted[i].span.end > reach ? sorted[i].span.end : reach;
  outputs->count = count;
}

static int64_t count_beginning_before(const Outputs *outputs, uintptr_t address) {
  int64_t low = 0, high = outputs->count;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (outputs->sorted[middle].span.begin < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool is_read_in_step(const Call *call, const Operand *input, const Operand *output) {
  return has_bit(call->table->bindings[input->parameter].may_alias, output->parameter) &&
         !has_bit(call->table->outputs, input->parameter) && !call->tabled &&
         input->item == output->item &&
         first_element(input->tensor) == first_element(output->tensor) &&
         input->tensor->dtype.bits == output->tensor->dtype.bits &&
         opsmith_rt_same_layout(input->tensor, output->tensor);
}

// Looks down from the outputs before `end`. Returns the number of one that overlaps at least as
// surely as `least`, or -1.
static int64_t find_overlap(const Outputs *outputs, const Operand *own, int64_t end,
                            Overlap least) {
  int64_t budget =
      has_bit(outputs->call->table->lists, own->parameter) ? NEIGHBOURS_OF_AN_ITEM : INT64_MAX;
  for (int64_t i = end - 1; i >= 0 && outputs->sorted[i].reach > own->span.begin; --i) {
    const Operand *other = &outputs->sorted[i];
    if (budget-- == 0)
      return least == OVERLAP_CERTAIN ? -1 : i;
    if (other != own && other->span.end > own->span.begin &&
        !is_read_in_step(outputs->call, own, other) &&
        opsmith_rt_overlap(own->tensor, other->tensor, other->span.end - 1 - own->span.begin) >=
            least)
      return i;
  }
  return -1;
}

__attribute__((flatten)) static bool must_be_copied(const void *state, int32_t parameter,
                                                    int64_t item) {
  const Outputs *outputs = state;
  Operand input = operand_at(outputs->call, parameter, item);
  return find_overlap(outputs, &input, count_beginning_before(outputs, input.span.end),
                      OVERLAP_UNKNOWN) >= 0;
}

static Text name_output(Call *call, const Operand *output) {
  call->tensors[output->parameter] = output->tensor;
  return opsmith_rt_name(call, output->parameter);
}

static OpsmithStatus refuse_overlapping_outputs(Call *call, const Outputs *outputs) {
  for (int64_t i = 0; i < outputs->count; ++i) {
    const Operand *own = &outputs->sorted[i];
    int64_t end = has_bit(call->table->lists, own->parameter)
                      ? i
                      : count_beginning_before(outputs, own->span.end);
    int64_t found = find_overlap(outputs, own, end, OVERLAP_CERTAIN);
    if (found < 0)
      continue;
    Text first = name_output(call, &outputs->sorted[found < i ? found : i]);
    Text second = name_output(call, &outputs->sorted[found < i ? i : found]);
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERLAP, "the outputs '%s' and '%s' overlap",
                           first.chars, second.chars);
  }
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_separate(Call *call) {
  Outputs outputs = {call, NULL, 0};
  for (uint64_t left = call->table->outputs; left; left &= left - 1)
    outputs.count += count_of(call, __builtin_ctzll(left));
  OpsmithStatus status = opsmith_rt_allocate_records(call, outputs.count * (int64_t)sizeof(Operand),
                                                     (void *)&outputs.sorted);
  if (status)
    return status;
  sort_outputs(&outputs);
  status = refuse_overlapping_outputs(call, &outputs);
  for (uint64_t left = operands_of(call) & ~call->table->outputs; !status && left; left &= left - 1)
    status = opsmith_rt_snapshot(call, __builtin_ctzll(left), must_be_copied, &outputs);
  return status;
}
