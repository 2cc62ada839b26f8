// A way for many threads to tell that some iteration of a check fails.
#ifndef OPSMITH_COMPILER_LOOPS_FLAGS_H
#define OPSMITH_COMPILER_LOOPS_FLAGS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Emits a parallel copy of the loops around `failure`, which writes the i32 `raised` to `flag`
/// wherever the failure's condition holds, and does nothing else. Returns that write.
WriteOp raiseFlagIf(IndexBuilder &builder, FailIfOp failure, mlir::Value flag, mlir::Value raised);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FLAGS_H
