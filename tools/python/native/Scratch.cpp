// The runtime calls these functions without the GIL, and is C, so no exception may leave them.
#include "tools/python/native/Scratch.h"
#include "tools/python/native/Frameworks.h"
#include <cstdlib>

namespace opsmith::python {

void TorchScratch::serve(OpsmithContext &context) {
  stream = context.stream;
  context.allocate = allocate;
  context.release = release;
  context.allocator = this;
}

void TorchScratch::raiseFailure() const {
  if (failure)
    std::rethrow_exception(failure);
}

void *TorchScratch::allocate(void *self, DLDevice device, size_t bytes, size_t alignment) {
  if (!isCuda(device))
    return std::aligned_alloc(alignment, bytes);
  auto &scratch = *static_cast<TorchScratch *>(self);
  nb::gil_scoped_acquire gil;
  try {
    nb::object address = frameworks("allocate_scratch")(
        bytes, device.device_id, reinterpret_cast<uintptr_t>(scratch.stream));
    return reinterpret_cast<void *>(nb::cast<uintptr_t>(address));
  } catch (const std::exception &) {
    scratch.failure = std::current_exception();
    return nullptr;
  }
}

void TorchScratch::release(void *self, DLDevice device, void *memory) {
  if (!isCuda(device))
    return std::free(memory);
  nb::gil_scoped_acquire gil;
  try {
    frameworks("release_scratch")(reinterpret_cast<uintptr_t>(memory));
  } catch (const std::exception &) {
    static_cast<TorchScratch *>(self)->failure = std::current_exception();
  }
}

} // namespace opsmith::python
