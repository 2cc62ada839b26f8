// Visits a shape's rows in row-major order, for the runtime's own reading of index arrays.
#ifndef OPSMITH_RUNTIME_CORE_ROWS_H
#define OPSMITH_RUNTIME_CORE_ROWS_H

#include "runtime/core/arithmetic.h"
#include "runtime/core/tensor.h"
#include "runtime/generated.h"

// Two offsets move together. Their steps are in bytes.
typedef struct Rows {
  int32_t rank; // at least 1
  int64_t shape[OPSMITH_MAX_RANK], steps[2][OPSMITH_MAX_RANK], indices[OPSMITH_MAX_RANK];
  int64_t offsets[2];
} Rows;

// The first offset follows `tensor`, which broadcasts to the shape. The shape is not empty.
static inline void begin_rows(Rows *rows, const int64_t *shape, int32_t rank,
                              const DLTensor *tensor) {
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  rows->rank = rank ? rank : 1;
  rows->offsets[0] = rows->offsets[1] = 0;
  for (int32_t i = 0, own = tensor->ndim - rows->rank; i < rows->rank; ++i, ++own) {
    rows->shape[i] = rank ? shape[i] : 1;
    rows->indices[i] = rows->steps[1][i] = 0;
    rows->steps[0][i] = own < 0 || tensor->shape[own] == 1
                            ? 0
                            : wrapping_product(strides[own], tensor->dtype.bits / 8);
  }
}

// Returns false after the last.
static inline bool next_row(Rows *rows) {
  for (int32_t i = rows->rank - 2; i >= 0; --i) {
    int64_t distance = rows->indices[i] + 1 < rows->shape[i] ? 1 : -rows->indices[i];
    rows->indices[i] += distance;
    rows->offsets[0] += rows->steps[0][i] * distance;
    rows->offsets[1] += rows->steps[1][i] * distance;
    if (distance == 1)
      return true;
  }
  return false;
}

#endif // OPSMITH_RUNTIME_CORE_ROWS_H
