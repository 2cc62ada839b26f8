// In `x[rows, columns] = value` with all three on a GPU, the arrays need not pass through the host.
// Generated kernels add each array to the table, and sort the entries to find those that repeat.
// This file describes the arrays to them. index_arrays.c says what the table holds, and makes it
// for the calls that are left: those with a mask, whose count the host needs, or with an array on
// the CPU.
#include "runtime/memory/device_table.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/rows.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/kernel.h"
#include "runtime/memory/index_arrays.h"
#include "runtime/memory/scratch.h"

static bool can_device_read(const DLTensor *array) {
  Span span;
  return array->dtype.code != OPSMITH_DL_BOOL && array->data &&
         opsmith_rt_device_of(array).device_type != kDLCPU && opsmith_rt_span(array, &span) &&
         span.begin % (array->dtype.bits / 8) == 0;
}

// Returns how many elements the arrays can pick, or 0 if that overflows.
static int64_t count_places(const Pick *pick) {
  int64_t places = 1;
  for (int32_t i = 0; i < pick->array_count; ++i)
    if (__builtin_mul_overflow(places, pick->hull_shape[pick->arrays[i].dim], &places))
      return 0;
  return places;
}

bool opsmith_rt_leave_table_to_device(Call *call) {
  Pick *pick = &call->pick;
  pick->awaits_device = call->gpu;
  for (int32_t i = 0; pick->awaits_device && i < pick->array_count; ++i)
    pick->awaits_device = can_device_read(pick->arrays[i].tensor);
  if (!pick->awaits_device)
    return false;
  int64_t steps[OPSMITH_MAX_RANK], count = opsmith_rt_measure_table(call, steps);
  int64_t places = count_places(pick);
  return pick->awaits_device = count && places && can_sort(count, places);
}

static void describe_array(Call *call, const IndexArray *array, const int64_t *steps,
                           int64_t *indexing) {
  const Pick *pick = &call->pick;
  const DLTensor *tensor = array->tensor;
  Span span;
  (void)opsmith_rt_span(tensor, &span);
  opsmith_rt_reach(call->frame, 0, (int64_t)(span.end - span.begin));
  indexing[INDEXING_DATA] = (intptr_t)first_element(tensor);
  indexing[INDEXING_WIDTH] = tensor->dtype.bits / 8;
  indexing[INDEXING_IS_SIGNED] = tensor->dtype.code == kDLInt;
  indexing[INDEXING_SIZE] = pick->hull_shape[array->dim];
  indexing[INDEXING_DISTANCE] = steps[array->dim];
  Rows rows;
  begin_rows(&rows, pick->picked_shape + pick->block_position, pick->block_rank, tensor);
  memcpy(indexing + INDEXING_STRIDES, rows.steps[0], pick->block_rank * sizeof *indexing);
}

static OpsmithStatus allocate_table(Call *call, int64_t count, int64_t *indexing) {
  bool may_repeat = indexing[INDEXING_IS_WRITTEN] && count > 1;
  int64_t table_bytes = count * (int64_t)sizeof(void *);
  int64_t bytes = table_bytes + (may_repeat ? sort_bytes(count) : 0);
  opsmith_rt_reach(call->frame, 0, bytes);
  OpsmithStatus status = opsmith_rt_allocate(call, bytes, true, &indexing[INDEXING_TABLE]);
  indexing[INDEXING_WORDS_TO_SORT] = may_repeat ? indexing[INDEXING_TABLE] + table_bytes : 0;
  return status;
}

int32_t opsmith_rt_tabulate_on_device(int64_t *frame, IndexingFunction add_array,
                                      IndexingFunction drop_repeats) {
  Call *call = call_of(frame);
  const Pick *pick = &call->pick;
  if (!call->tabled || !pick->awaits_device)
    return OPSMITH_OK;
  int64_t steps[OPSMITH_MAX_RANK] = {0}, count = opsmith_rt_measure_table(call, steps);
  int64_t indexing[INDEXING_WORDS] = {
      [INDEXING_FIRST] = (intptr_t)first_element(call->tensors[pick->parameter]),
      [INDEXING_IS_WRITTEN] = has_bit(call->table->outputs, pick->parameter),
      [INDEXING_PLACES] = count_places(pick),
      [INDEXING_SCALE] = 1,
      [INDEXING_PACK + PACK_COUNT] = count,
      [INDEXING_PACK + PACK_RANK] = pick->block_rank};
  memcpy(indexing + INDEXING_PACK + PACK_DIMS, pick->picked_shape + pick->block_position,
         pick->block_rank * sizeof *indexing);
  int32_t status = allocate_table(call, count, indexing);
  if (!status)
    status = opsmith_rt_lower_flag(frame, OPSMITH_ERROR_INDEX);

  // The data pointer must have at least the low bits that any entry has.
  int64_t bits = indexing[INDEXING_FIRST];
  for (int32_t i = 0; !status && i < pick->array_count; ++i) {
    describe_array(call, &pick->arrays[i], steps, indexing);
    status = add_array(frame, indexing);
    bits |= indexing[INDEXING_DISTANCE];
    indexing[INDEXING_FIRST] = 0;
    indexing[INDEXING_SCALE] *= indexing[INDEXING_SIZE];
  }
  if (!status && indexing[INDEXING_WORDS_TO_SORT])
    status = drop_repeats(frame, indexing);
  if (!status)
    status = opsmith_rt_await_flag(frame);
  if (status)
    return status;
  // The host finds the bad entry again, and so can name it.
  if (opsmith_rt_flag(frame))
    return opsmith_rt_tabulate(call);
  frame[call->table->bindings[pick->parameter].slot + TENSOR_DATA] = bits;
  opsmith_rt_bind_table(call, steps, (const void *)(intptr_t)indexing[INDEXING_TABLE]);
  return OPSMITH_OK;
}
