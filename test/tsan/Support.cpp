// What the tests of hosts need under ThreadSanitizer.
#include "opsmith/jit.h"
#include <sanitizer/tsan_interface.h>

extern "C" {

/// From the JIT, whose runtime is instrumented. The first calls of its ops race to compile them.
const OpsmithLibrary *opsmith_library_std() {
  static OpsmithJit *const jit = [] {
    OpsmithJit *created = nullptr;
    opsmith_jit_from_file(OPSMITH_STANDARD_OPS, nullptr, &created);
    return created;
  }();
  return opsmith_jit_library(jit);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for a wrapped function.
void __real_GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags);

/// libgomp is not instrumented, so this tells the sanitizer how a region begins and ends.
void __wrap_GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags) {
  struct Region {
    void (*function)(void *);
    void *data;
    char began, ended;
  } region{function, data, 0, 0};
  auto run = [](void *opaque) {
    auto *region = static_cast<Region *>(opaque);
    __tsan_acquire(&region->began);
    region->function(region->data);
    __tsan_release(&region->ended);
  };
  __tsan_release(&region.began);
  __real_GOMP_parallel(run, &region, threads, flags);
  __tsan_acquire(&region.ended);
}

/// Nor is LLVM, whose own locks the sanitizer cannot all see.
const char *__tsan_default_options() { return "halt_on_error=1:ignore_noninstrumented_modules=1"; }
// NOLINTEND(bugprone-reserved-identifier)
}
