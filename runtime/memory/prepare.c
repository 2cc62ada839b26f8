// Binds and checks a call's memory, once the call is known to have work.
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/launch.h"
#include "runtime/generated.h"
#include "runtime/memory/device_table.h"
#include "runtime/memory/index_arrays.h"
#include "runtime/memory/overlap.h"
#include "runtime/memory/scratch.h"
#include "runtime/memory/separate.h"

// Writes the strides that a row-major tensor has. Returns the tensor's byte count if it has those,
// and 0 if it has others or the count overflows.
static int64_t row_major_bytes(const DLTensor *tensor, int64_t *strides) {
  int64_t count = 1;
  for (int i = tensor->ndim - 1; i >= 0; --i) {
    strides[i] = count;
    if ((tensor->strides && tensor->strides[i] != count && tensor->shape[i] != 1) ||
        __builtin_mul_overflow(count, tensor->shape[i], &count))
      return 0;
  }
  return __builtin_mul_overflow(count, tensor->dtype.bits / 8, &count) ? 0 : count;
}

// Finds the span of a tensor that is not plainly row-major. It refuses one that has no data,
// overflows, or is written and overlaps itself.
ASIDE static OpsmithStatus measure(Call *call, int32_t parameter, Span *span) {
  const DLTensor *tensor = as_passed(call, parameter);
  bool fits = opsmith_rt_span(tensor, span);
  if (fits && span->begin == span->end)
    return OPSMITH_OK;
  if (!tensor->data)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE, "'%s' has shape %s, but its data is NULL",
                           NAME_OF(call, parameter), opsmith_rt_shape_text(tensor).chars);
  int64_t bytes = tensor->dtype.bits / 8;
  Overlap overlap = OVERLAP_NONE;
  if (fits && has_bit(call->table->outputs, parameter))
    overlap = opsmith_rt_multiply_dims(tensor->shape, tensor->ndim, &bytes) &&
                      (uint64_t)bytes <= span->end - span->begin
                  ? opsmith_rt_self_overlap(tensor)
                  : OVERLAP_CERTAIN;
  if (fits && overlap == OVERLAP_NONE)
    return OPSMITH_OK;
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  return opsmith_rt_fail(
      call, fits ? OPSMITH_ERROR_OVERLAP : OPSMITH_ERROR_OVERFLOW,
      "'%s' %s: its shape is %s, and its strides are %s", NAME_OF(call, parameter),
      !fits ? "overflows the address space"
      : overlap == OVERLAP_CERTAIN
          ? "is written, but overlaps itself"
          : "is written, but is too irregular to rule out that it overlaps itself",
      opsmith_rt_shape_text(tensor).chars, opsmith_rt_tuple(strides, tensor->ndim).chars);
}

// Finds the span of the current tensor, and with `binds` puts its pointer and strides in the frame.
// A list's items are bound later, run by run. An arranged view has the span of the tensor that was
// passed, which is more often row-major, and so is quicker to measure.
static OpsmithStatus locate(Call *call, int32_t parameter, bool binds, Span *span) {
  const DLTensor *tensor = call->tensors[parameter], *passed = as_passed(call, parameter);
  int64_t storage[OPSMITH_MAX_RANK];
  uint64_t bytes = row_major_bytes(passed, storage);
  const int64_t *strides =
      bytes && passed == tensor ? storage : opsmith_rt_strides(tensor, storage);
  if (binds)
    opsmith_rt_bind_view(call->frame, &call->table->bindings[parameter], tensor, strides);
  uintptr_t first = (uintptr_t)first_element(passed);
  *span = (Span){first, first + bytes};
  OpsmithStatus status =
      tensor->data && span->begin < span->end ? OPSMITH_OK : measure(call, parameter, span);
  return status || call->device.device_type == kDLCPU
             ? status
             : opsmith_rt_admit_to_device(call, parameter, *span);
}

ASIDE __attribute__((flatten)) static OpsmithStatus locate_items(Call *call, int32_t parameter) {
  OpsmithStatus status = OPSMITH_OK;
  for (int64_t i = 0; !status && i < count_of(call, parameter); ++i) {
    Span span;
    call->tensors[parameter] = &call->items[parameter][i];
    status = locate(call, parameter, false, &span);
  }
  return status;
}

static bool any_spans_meet(const Span *spans, uint64_t tensors, uint64_t outputs) {
  for (; outputs; outputs &= outputs - 1) {
    Span output = spans[__builtin_ctzll(outputs)];
    tensors &= ~(outputs & -outputs);
    for (uint64_t left = tensors; left; left &= left - 1)
      if (spans[__builtin_ctzll(left)].begin < output.end &&
          output.begin < spans[__builtin_ctzll(left)].end)
        return true;
  }
  return false;
}

__attribute__((flatten)) int32_t opsmith_rt_prepare(int64_t *frame, const char *in_place) {
  Call *call = call_of(frame);
  const OpTable *table = call->table;
  uint64_t tensors = operands_of(call) & table->tensors;
  Span spans[MAX_PARAMETERS];
  OpsmithStatus status = OPSMITH_OK;
  if (call->tabled)
    call->tensors[call->pick.parameter] = &call->pick.hull;
  for (uint64_t left = tensors; !status && left; left &= left - 1)
    status = locate(call, __builtin_ctzll(left), true, &spans[__builtin_ctzll(left)]);
  for (uint64_t left = table->lists; !status && left; left &= left - 1)
    status = locate_items(call, __builtin_ctzll(left));
  if (!status && call->device.device_type != kDLCPU)
    status = opsmith_rt_enter_device(call);
  if (!status && (table->lists || any_spans_meet(spans, tensors, table->outputs)))
    status = opsmith_rt_separate(call, in_place);
  if (!status && call->tabled && !opsmith_rt_leave_table_to_device(call))
    status = opsmith_rt_tabulate(call);
  return status || !(call->scratch_bytes || call->tile_bytes || call->reserved_areas)
             ? status
             : opsmith_rt_allocate_scratch(call);
}
