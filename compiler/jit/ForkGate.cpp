#include "compiler/jit/ForkGate.h"
#include <pthread.h>

namespace opsmith {

static std::shared_mutex gate;

// The child's thread is not the one that locked the gate, so it cannot unlock it.
__attribute__((constructor)) static void watchForks() {
  pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { new (&gate) std::shared_mutex; });
}

std::shared_lock<std::shared_mutex> delayForks() { return std::shared_lock(gate); }

} // namespace opsmith
