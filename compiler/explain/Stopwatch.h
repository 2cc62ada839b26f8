#ifndef OPSMITH_COMPILER_EXPLAIN_STOPWATCH_H
#define OPSMITH_COMPILER_EXPLAIN_STOPWATCH_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace opsmith::explaining {

struct Times {
  double best, median; ///< In seconds for one call.
};

/// Calls `run` once to warm up, and then in timed batches for a fifth of a second, but at least
/// three times. With a `reset`, a batch is one call. `reset` runs after it, and is not timed.
llvm::Expected<Times> timeRepeatedly(llvm::function_ref<llvm::Error()> run,
                                     llvm::function_ref<void()> reset = nullptr);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_STOPWATCH_H
