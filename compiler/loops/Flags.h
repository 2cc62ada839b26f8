// A way for many threads to tell that some iteration of a check fails.
#ifndef OPSMITH_COMPILER_LOOPS_FLAGS_H
#define OPSMITH_COMPILER_LOOPS_FLAGS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Emits a parallel copy of the loop around `failure`, which writes 1 to the word at `flag`
/// wherever the failure's condition holds, and does nothing else.
inline void raiseFlagIf(IndexBuilder &b, FailIfOp failure, mlir::Value flag) {
  auto check = llvm::cast<LoopOp>(failure->getParentOp());
  mlir::Value zero = b.index(0), one = b.integer(b.getI64Type(), 1);
  buildLoop(b, axesLike(check.getAxes(), AxisKind::Parallel), [&](mlir::ValueRange own) {
    mlir::IRMapping copies;
    copies.map(check.getAxes(), own);
    WriteOp::create(b, one, flag, zero, copySlice(b, failure.getCondition(), check, copies)[0]);
  }).setIdempotent(true);
}

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FLAGS_H
