// Gives a GPU call its scratch memory from PyTorch's caching allocator. The driver's own pool would
// hold memory that PyTorch cannot use, and fail while PyTorch's cache has room.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_SCRATCH_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_SCRATCH_H

#include "tools/python/native/Errors.h"
#include <exception>

namespace opsmith::python {

class TorchScratch {
public:
  /// Becomes the context's allocator. The context must already have its stream.
  void serve(OpsmithContext &context);
  /// Raises what PyTorch raised during the call, unless that was for want of memory.
  void raiseFailure() const;

private:
  static void *allocate(void *self, DLDevice device, size_t bytes, size_t alignment);
  static void release(void *self, DLDevice device, void *memory);

  void *stream = nullptr;
  std::exception_ptr failure;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_SCRATCH_H
