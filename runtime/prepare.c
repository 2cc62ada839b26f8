// Binds and checks a call's memory, once the call is known to have work.
//
// The result must be as if every input were read before any output is written. So an input that may
// overlap an output is copied, unless it is the very same view, read only at the element being
// written. Outputs cannot be copied: they are refused if they are shown to overlap.
#include "runtime/call.h"

const int64_t *opsmith_rt_strides(const DLTensor *tensor, int64_t *storage) {
  if (tensor->strides)
    return tensor->strides;
  int64_t stride = 1;
  for (int i = tensor->ndim - 1; i >= 0; --i) {
    storage[i] = stride;
    stride = wrapping_product(stride, tensor->shape[i]);
  }
  return storage;
}

// The stride of a dimension of size 1 may be anything, and so may wrap.
void opsmith_rt_bind_view(Call *call, int32_t parameter, const DLTensor *tensor,
                          const int64_t *strides) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *slots = call->frame + binding->slot;
  int64_t width = tensor->dtype.bits / 8, position = binding->pack_position;
  int64_t packed = tensor->ndim - binding->named_rank;
  slots[TENSOR_DATA] = (intptr_t)first_element(tensor);
  slots += TENSOR_DIMS;
  for (int64_t dim = 0; dim < position; ++dim, slots += 2)
    slots[1] = wrapping_product(strides[dim], width);
  for (int64_t dim = position + packed; dim < tensor->ndim; ++dim, slots += 2)
    slots[1] = wrapping_product(strides[dim], width);
  if (binding->pack_role == PACK_NONE)
    return;
  // Shapes are aligned at their ends. A missing dimension, or one of size 1, repeats.
  int64_t rank = call->frame[binding->pack_slot + PACK_RANK];
  for (int64_t i = 0, dim = position + packed - rank; i < rank; ++i, ++dim)
    slots[i] =
        dim < position || tensor->shape[dim] == 1 ? 0 : wrapping_product(strides[dim], width);
}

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

__attribute__((noinline)) static OpsmithStatus measure(Call *call, int32_t parameter,
                                                       const int64_t *strides, Span *span) {
  const DLTensor *tensor = call->tensors[parameter];
  int64_t width = tensor->dtype.bits / 8, low = 0, high = width;
  uint64_t bytes = width;
  bool overflow = false;
  for (int i = 0; i < tensor->ndim; ++i) {
    if (tensor->shape[i] == 0) {
      *span = (Span){0, 0};
      return OPSMITH_OK;
    }
    int64_t reach;
    overflow |= __builtin_mul_overflow(strides[i], tensor->shape[i] - 1, &reach);
    overflow |= __builtin_mul_overflow(reach, width, &reach);
    overflow |= reach < 0 ? __builtin_add_overflow(low, reach, &low)
                          : __builtin_add_overflow(high, reach, &high);
    if (__builtin_mul_overflow(bytes, tensor->shape[i], &bytes))
      bytes = UINT64_MAX;
  }
  const char *name = name_of(call, parameter);
  if (!tensor->data)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE, "'%s' has shape %s, but its data is NULL",
                           name, opsmith_rt_tuple(tensor->shape, tensor->ndim).chars);
  uintptr_t first = (uintptr_t)first_element(tensor);
  *span = (Span){first + low, first + high};
  int64_t length;
  overflow |= __builtin_sub_overflow(high, low, &length) || span->begin >= span->end;
  bool is_output = call->table->outputs >> parameter & 1;
  if (!overflow && (!is_output || (bytes <= (uint64_t)length &&
                                   opsmith_rt_self_overlap(tensor) != OVERLAP_CERTAIN)))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, overflow ? OPSMITH_ERROR_OVERFLOW : OPSMITH_ERROR_OVERLAP,
                         "'%s' %s: its shape is %s, and its strides are %s", name,
                         overflow ? "overflows the address space"
                                  : "is written, but overlaps itself",
                         opsmith_rt_tuple(tensor->shape, tensor->ndim).chars,
                         opsmith_rt_tuple(strides, tensor->ndim).chars);
}

static OpsmithStatus locate(Call *call, int32_t parameter, Span *span) {
  const DLTensor *tensor = call->tensors[parameter];
  int64_t storage[OPSMITH_MAX_RANK];
  uint64_t bytes = row_major_bytes(tensor, storage);
  const int64_t *strides = bytes ? storage : opsmith_rt_strides(tensor, storage);
  opsmith_rt_bind_view(call, parameter, tensor, strides);
  uintptr_t first = (uintptr_t)first_element(tensor);
  *span = (Span){first, first + bytes};
  return tensor->data && span->begin < span->end ? OPSMITH_OK
                                                 : measure(call, parameter, strides, span);
}

__attribute__((noinline)) static bool is_same_view(const DLTensor *a, const DLTensor *b) {
  if (first_element(a) != first_element(b) || a->ndim != b->ndim || a->dtype.bits != b->dtype.bits)
    return false;
  int64_t storage[2][OPSMITH_MAX_RANK];
  const int64_t *a_strides = opsmith_rt_strides(a, storage[0]);
  const int64_t *b_strides = opsmith_rt_strides(b, storage[1]);
  for (int i = 0; i < a->ndim; ++i)
    if (a->shape[i] != b->shape[i] || (a->shape[i] > 1 && a_strides[i] != b_strides[i]))
      return false;
  return true;
}

static bool spans_meet(Span a, Span b) { return a.begin < b.end && b.begin < a.end; }

static OpsmithStatus separate(Call *call, const Span *spans, int32_t tensor, uint64_t outputs) {
  bool is_output = outputs >> tensor & 1;
  for (; outputs; outputs &= outputs - 1) {
    int32_t output = __builtin_ctzll(outputs);
    if (output == tensor || !spans_meet(spans[tensor], spans[output]))
      continue;
    const DLTensor *own = call->tensors[tensor], *written = call->tensors[output];
    if (!is_output && call->table->bindings[tensor].may_alias >> output & 1 &&
        is_same_view(own, written))
      continue;
    Overlap overlap = opsmith_rt_overlap(own, written, spans[output].end - 1 - spans[tensor].begin);
    if (!is_output && overlap != OVERLAP_NONE)
      return call->gpu ? opsmith_rt_device_snapshot(call, tensor, spans[tensor])
                       : opsmith_rt_snapshot(call, tensor);
    if (overlap == OVERLAP_CERTAIN)
      return opsmith_rt_fail(call, OPSMITH_ERROR_OVERLAP, "the outputs '%s' and '%s' overlap",
                             name_of(call, tensor), name_of(call, output));
  }
  return OPSMITH_OK;
}

__attribute__((flatten)) int32_t opsmith_rt_prepare(int64_t *frame) {
  Call *call = call_of(frame);
  Span spans[MAX_PARAMETERS];
  OpsmithStatus status = OPSMITH_OK;
  for (uint64_t left = call->table->tensors; !status && left; left &= left - 1)
    status = locate(call, __builtin_ctzll(left), &spans[__builtin_ctzll(left)]);
  if (!status && call->device.device_type != kDLCPU)
    status = opsmith_rt_enter_device(call, spans);
  for (uint64_t left = call->table->tensors; !status && left; left &= left - 1)
    status = separate(call, spans, __builtin_ctzll(left), call->table->outputs);
  return status || !call->scratch_bytes ? status : opsmith_rt_allocate_scratch(call);
}
