// What the tools do about signals.
#ifndef OPSMITH_TOOLS_COMMON_SIGNALS_H
#define OPSMITH_TOOLS_COMMON_SIGNALS_H

#include <csignal>

namespace opsmith {

/// Makes a write past `ulimit -f` fail as one to a full disk does, here and in the linker. LLVM
/// would report the signal as a crash. It installs its own handler, so ignoring is not enough.
inline void blockFileSizeSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

} // namespace opsmith

#endif // OPSMITH_TOOLS_COMMON_SIGNALS_H
