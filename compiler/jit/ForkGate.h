#ifndef OPSMITH_COMPILER_JIT_FORKGATE_H
#define OPSMITH_COMPILER_JIT_FORKGATE_H

#include <shared_mutex>

namespace opsmith {

/// While a thread holds this, `fork` waits. A child would otherwise inherit the JIT's and LLVM's
/// locks, with no thread to release them.
std::shared_lock<std::shared_mutex> delayForks();

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_FORKGATE_H
