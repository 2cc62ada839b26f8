#ifndef OPSMITH_TEST_UNIT_ALLOCATOR_H
#define OPSMITH_TEST_UNIT_ALLOCATOR_H

#include "opsmith/abi.h"
#include <cstdlib>

struct Allocator {
  explicit Allocator(OpsmithContext &context) {
    context.allocator = this;
    context.allocate = [](void *state, DLDevice, size_t bytes, size_t alignment) -> void * {
      auto &self = *static_cast<Allocator *>(state);
      return self.taken >= self.grants ? nullptr : (++self.taken, aligned_alloc(alignment, bytes));
    };
    context.release = [](void *state, DLDevice, void *memory) {
      ++static_cast<Allocator *>(state)->returned;
      free(memory);
    };
  }

  /// Every allocation after so many fails.
  int grants = INT32_MAX;
  int taken = 0, returned = 0;
};

#endif // OPSMITH_TEST_UNIT_ALLOCATOR_H
