#ifndef OPSMITH_TEST_UNIT_TENSORS_H
#define OPSMITH_TEST_UNIT_TENSORS_H

#include "opsmith/abi.h"
#include <functional>
#include <numeric>
#include <vector>

/// A row-major f32 tensor that holds 1, 2, 3 and so on. An empty one has NULL data.
struct Floats {
  Floats(std::initializer_list<int64_t> dims)
      : shape(dims), values(std::reduce(dims.begin(), dims.end(), 1L, std::multiplies())),
        tensor{values.data(),
               {kDLCPU, 0},
               static_cast<int>(shape.size()),
               {kDLFloat, 32, 1},
               shape.data(),
               nullptr,
               0} {
    std::iota(values.begin(), values.end(), 1.0F);
  }
  Floats(const Floats &) = delete;

  operator const DLTensor *() const { return &tensor; }

  std::vector<int64_t> shape;
  std::vector<float> values;
  DLTensor tensor;
};

#endif // OPSMITH_TEST_UNIT_TENSORS_H
