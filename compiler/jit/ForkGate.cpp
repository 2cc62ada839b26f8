#include "compiler/jit/ForkGate.h"
#include <pthread.h>
#include <shared_mutex>

namespace opsmith {

static std::shared_mutex gate;

// The child's thread is not the one that locked the gate, so it cannot unlock it.
__attribute__((constructor)) static void watchForks() {
  pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { new (&gate) std::shared_mutex; });
}

static thread_local int depth = 0;

ForkDelay::ForkDelay() {
  if (depth++ == 0)
    gate.lock_shared();
}

ForkDelay::~ForkDelay() {
  if (--depth == 0)
    gate.unlock_shared();
}

} // namespace opsmith
