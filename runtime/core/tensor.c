// The layout of one DLTensor: its strides, the bytes that it spans, and its device.
#include "runtime/core/tensor.h"
#include "runtime/core/arithmetic.h"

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

bool opsmith_rt_same_layout(const DLTensor *a, const DLTensor *b) {
  if (a->ndim != b->ndim || (a->shape == b->shape && a->strides == b->strides))
    return a->ndim == b->ndim;
  int64_t storage[2][OPSMITH_MAX_RANK];
  const int64_t *a_strides = opsmith_rt_strides(a, storage[0]);
  const int64_t *b_strides = opsmith_rt_strides(b, storage[1]);
  for (int i = 0; i < a->ndim; ++i)
    if (a->shape[i] != b->shape[i] || (a->shape[i] > 1 && a_strides[i] != b_strides[i]))
      return false;
  return true;
}

bool opsmith_rt_span(const DLTensor *tensor, Span *span) {
  int64_t storage[OPSMITH_MAX_RANK], width = tensor->dtype.bits / 8, low = 0, high = width, length;
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  bool overflow = false;
  for (int i = 0; i < tensor->ndim; ++i) {
    if (tensor->shape[i] == 0) {
      *span = (Span){0, 0};
      return true;
    }
    int64_t reach;
    overflow |= __builtin_mul_overflow(strides[i], tensor->shape[i] - 1, &reach);
    overflow |= __builtin_mul_overflow(reach, width, &reach);
    overflow |= reach < 0 ? __builtin_add_overflow(low, reach, &low)
                          : __builtin_add_overflow(high, reach, &high);
  }
  uintptr_t first = (uintptr_t)first_element(tensor);
  *span = (Span){first + low, first + high};
  return !overflow && !__builtin_sub_overflow(high, low, &length) && span->begin < span->end;
}

bool opsmith_rt_multiply_dims(const int64_t *dims, int64_t rank, int64_t *count) {
  bool overflow = false;
  for (int64_t i = 0; i < rank; ++i) {
    if (dims[i] == 0) {
      *count = 0;
      return true;
    }
    overflow |= __builtin_mul_overflow(*count, dims[i], count);
  }
  return !overflow;
}

DLDevice opsmith_rt_device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost)
    return (DLDevice){kDLCPU, 0};
  return (DLDevice){type == kDLCUDAManaged ? kDLCUDA : type, tensor->device.device_id};
}
