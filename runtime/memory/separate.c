// Makes the result as if every input were read before any output is written.
//
// An input that may overlap an output is copied, unless it is the very same view, read only at the
// element being written. Outputs cannot be copied, so outputs.c refuses those that may overlap.
//
// A needless copy costs only time. So the search for an input is short, and an item of a list looks
// at only a few of the outputs around it. If either gives up, the input is copied.
#include "runtime/memory/separate.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/tensor.h"
#include "runtime/memory/outputs.h"
#include "runtime/memory/overlap.h"
#include "runtime/memory/snapshot.h"

enum { INPUT_TRIES = 256, NEIGHBOURS_OF_AN_ITEM = 16 };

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

typedef struct Separation {
  Outputs outputs;
  const char *in_place;
} Separation;

static bool is_in_place(const Separation *separation, const Operand *input, const Operand *output) {
  const char *pair = separation->in_place;
  while (*pair && (pair[0] != input->parameter + 1 || pair[1] != output->parameter + 1))
    pair += 2;
  return *pair && !separation->outputs.call->tabled && input->item == output->item &&
         first_element(input->tensor) == first_element(output->tensor) &&
         input->tensor->dtype.bits == output->tensor->dtype.bits &&
         opsmith_rt_same_layout(input->tensor, output->tensor);
}

__attribute__((flatten)) static bool must_be_copied(const void *state, int32_t parameter,
                                                    int64_t item) {
  const Separation *separation = state;
  const Outputs *outputs = &separation->outputs;
  Operand input = operand_at(outputs->call, parameter, item);
  int64_t budget =
      has_bit(outputs->call->table->lists, parameter) ? NEIGHBOURS_OF_AN_ITEM : INT64_MAX;
  for (int64_t i = count_beginning_before(outputs, input.span.end) - 1;
       i >= 0 && outputs->sorted[i].reach > input.span.begin; --i) {
    const Operand *output = &outputs->sorted[i];
    int64_t tries = INPUT_TRIES;
    if (budget-- == 0 || (!is_in_place(separation, &input, output) &&
                          overlap_of(&input, output, &tries) != OVERLAP_NONE))
      return true;
  }
  return false;
}

OpsmithStatus opsmith_rt_separate(Call *call, const char *in_place) {
  Separation separation = {.in_place = in_place};
  OpsmithStatus status = opsmith_rt_check_outputs(call, &separation.outputs);
  for (uint64_t left = operands_of(call) & ~call->table->outputs; !status && left; left &= left - 1)
    status = opsmith_rt_snapshot(call, __builtin_ctzll(left), must_be_copied, &separation);
  return status;
}
