// Shows that no two outputs share a byte.
//
// The outputs are sorted by their lowest byte, and only those whose spans meet are compared. That
// is quick unless many are interleaved: the spans of a matrix's columns all meet, and comparing
// every pair of 10,000 columns would take seconds. But modulo the length of a row, each column
// covers only the bytes of one element. So a large group is sorted again by its addresses modulo
// such a *period*, and only those that still meet are compared.
//
// A layout that defeats both steps runs out of tries, and is refused.
#include "runtime/memory/outputs.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include "runtime/memory/overlap.h"
#include "runtime/memory/scratch.h"
#include <stdlib.h>

// A group with more pairs than this for each output is worth sorting again.
enum { FEW_PAIRS = 4 };
// Setting up the search for one pair takes about as long as this many tries.
enum { TRIES_OF_A_PAIR = 4 };

static int compare_keys(const void *a, const void *b) {
  uintptr_t first = ((const Operand *)a)->key.begin, second = ((const Operand *)b)->key.begin;
  return (first > second) - (first < second);
}

static void sort_by_key(Operand *group, int64_t count) {
  bool is_sorted = true;
  for (int64_t i = 1; i < count; ++i)
    is_sorted &= group[i - 1].key.begin <= group[i].key.begin;
  if (!is_sorted)
    qsort(group, count, sizeof *group, compare_keys);
}

static bool has_many_pairs(const Operand *group, int64_t count) {
  int64_t pairs = 0;
  for (int64_t i = 0; i < count; ++i)
    for (int64_t j = i + 1; j < count && group[j].key.begin < group[i].key.end; ++j)
      if (++pairs > FEW_PAIRS * count)
        return true;
  return false;
}

// The bytes that a tensor spans without the dimensions that step by a multiple of the period.
static uint64_t length_modulo(const DLTensor *tensor, uint64_t period) {
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  uint64_t width = tensor->dtype.bits / 8, length = width;
  for (int i = 0; i < tensor->ndim; ++i)
    if (magnitude(strides[i]) * width % period)
      length += magnitude(strides[i]) * width * (tensor->shape[i] - 1);
  return length;
}

// Picks the period: the stride modulo which the tensor covers the smallest fraction of the bytes.
// Returns 0 if it covers them all for every stride.
static uint64_t choose_period(const DLTensor *tensor) {
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  uint64_t best = 0;
  double least_share = 1;
  for (int i = 0; i < tensor->ndim; ++i) {
    uint64_t step = tensor->shape[i] > 1 ? magnitude(strides[i]) * (tensor->dtype.bits / 8) : 0;
    double share = step ? (double)length_modulo(tensor, step) / (double)step : 1;
    if (share < least_share) {
      least_share = share;
      best = step;
    }
  }
  return best;
}

// An output that wraps around the period's end is taken to cover all of it.
static void sort_modulo(Operand *group, int64_t count, uint64_t period) {
  uintptr_t origin = group->span.begin;
  for (Operand *each = group; each < group + count; ++each) {
    uint64_t begin = (each->span.begin - origin) % period;
    uint64_t end = begin + length_modulo(each->tensor, period);
    each->key = end <= period ? (Span){begin, end} : (Span){0, period};
  }
  sort_by_key(group, count);
}

static Text name_output(Call *call, const Operand *output) {
  call->tensors[output->parameter] = output->tensor;
  return opsmith_rt_name(call, output->parameter);
}

static OpsmithStatus compare_pairs(Call *call, const Operand *group, int64_t count,
                                   int64_t *tries) {
  for (const Operand *a = group; a < group + count; ++a)
    for (const Operand *b = a + 1; b < group + count && b->key.begin < a->key.end; ++b) {
      *tries -= TRIES_OF_A_PAIR;
      Overlap overlap = *tries < 0 ? OVERLAP_UNKNOWN : overlap_of(a, b, tries);
      if (overlap == OVERLAP_NONE)
        continue;
      Text first = name_output(call, a), second = name_output(call, b);
      return opsmith_rt_fail(call, OPSMITH_ERROR_OVERLAP, "the outputs '%s' and '%s' %s",
                             first.chars, second.chars,
                             overlap == OVERLAP_CERTAIN
                                 ? "overlap"
                                 : "are interleaved too irregularly to rule out that they overlap");
    }
  return OPSMITH_OK;
}

// The group comes sorted by its spans, and is left so.
ASIDE static OpsmithStatus check_group(Call *call, Operand *group, int64_t count, int64_t *tries) {
  uint64_t period = has_many_pairs(group, count) ? choose_period(group->tensor) : 0;
  if (!period)
    return compare_pairs(call, group, count, tries);
  sort_modulo(group, count, period);
  OpsmithStatus status = compare_pairs(call, group, count, tries);
  for (int64_t i = 0; i < count; ++i)
    group[i].key = group[i].span;
  sort_by_key(group, count);
  return status;
}

OpsmithStatus opsmith_rt_check_outputs(Call *call, Outputs *outputs) {
  int64_t count = 0;
  for (uint64_t left = call->table->outputs; left; left &= left - 1)
    count += count_of(call, __builtin_ctzll(left));
  Operand *sorted;
  OpsmithStatus status =
      opsmith_rt_allocate_records(call, count * (int64_t)sizeof *sorted, (void *)&sorted);
  if (status)
    return status;
  count = 0;
  for (uint64_t left = call->table->outputs; left; left &= left - 1)
    for (int64_t i = 0; i < count_of(call, __builtin_ctzll(left)); ++i) {
      sorted[count] = operand_at(call, __builtin_ctzll(left), i);
      count += sorted[count].span.begin != sorted[count].span.end;
    }
  sort_by_key(sorted, count);
  *outputs = (Outputs){call, sorted, count};

  // A group ends where no span so far reaches the next output.
  int64_t tries = OUTPUT_TRIES + 256 * count;
  uintptr_t reach = 0;
  for (int64_t first = 0, i = 0; !status && i < count; ++i) {
    reach = sorted[i].span.end > reach ? sorted[i].span.end : reach;
    if (i + 1 < count && sorted[i + 1].span.begin < reach)
      continue;
    status = i > first ? check_group(call, sorted + first, i + 1 - first, &tries) : OPSMITH_OK;
    first = i + 1;
  }
  reach = 0;
  for (int64_t i = 0; i < count; ++i)
    sorted[i].reach = reach = sorted[i].span.end > reach ? sorted[i].span.end : reach;
  return status;
}
