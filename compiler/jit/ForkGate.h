#ifndef OPSMITH_COMPILER_JIT_FORKGATE_H
#define OPSMITH_COMPILER_JIT_FORKGATE_H

namespace opsmith {

/// While one of these exists, `fork` waits. A child would otherwise inherit the JIT's and LLVM's
/// locks, with no thread to release them. A thread may hold several.
class ForkDelay {
public:
  ForkDelay();
  ForkDelay(const ForkDelay &) = delete;
  ForkDelay &operator=(const ForkDelay &) = delete;
  ~ForkDelay();
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_FORKGATE_H
