// The layout of one DLTensor.
#ifndef OPSMITH_RUNTIME_CORE_TENSOR_H
#define OPSMITH_RUNTIME_CORE_TENSOR_H

#include "runtime/generated.h"

typedef struct Span {
  uintptr_t begin, end; // equal if the tensor is empty
} Span;

static inline bool has_negative_size(const DLTensor *tensor) {
  int64_t signs = 0;
  for (int32_t i = 0; i < tensor->ndim; ++i)
    signs |= tensor->shape[i];
  return signs < 0;
}

static inline char *first_element(const DLTensor *tensor) {
  return (char *)((uintptr_t)tensor->data + tensor->byte_offset);
}

// Returns the tensor's strides in elements, which are written to `storage` if it has none.
const int64_t *opsmith_rt_strides(const DLTensor *tensor, int64_t *storage);
// Returns false if the span overflows.
bool opsmith_rt_span(const DLTensor *tensor, Span *span);
// Whether they have one shape, and the same strides wherever those matter.
bool opsmith_rt_same_layout(const DLTensor *a, const DLTensor *b);
// Multiplies `*count` by the dims. Returns false on overflow; an empty shape never overflows.
bool opsmith_rt_multiply_dims(const int64_t *dims, int64_t rank, int64_t *count);
// Pinned memory counts as the CPU's, and managed memory as its GPU's.
DLDevice opsmith_rt_device_of(const DLTensor *tensor);

#endif // OPSMITH_RUNTIME_CORE_TENSOR_H
