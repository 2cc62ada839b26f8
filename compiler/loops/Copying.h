// Copies parts of a loop into a new one. It adds to `copySlice` and `copyBody` of Loops.h, and as
// there, `copies` maps the old loop's values to the new one's.
#ifndef OPSMITH_COMPILER_LOOPS_COPYING_H
#define OPSMITH_COMPILER_LOOPS_COPYING_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The expression with each leaf replaced by its copy, if it has one. It emits nothing.
Expr remap(const Expr &expr, const mlir::IRMapping &copies);
/// Like `remap`, but it first copies the ops inside `scope` that compute the leaves.
Expr copyExpr(IndexBuilder &builder, const Expr &expr, mlir::Operation *scope,
              mlir::IRMapping &copies);
/// Applies `copyExpr` to both ends of the axis's range.
AxisRange copyRange(IndexBuilder &builder, mlir::Value axis, mlir::Operation *scope,
                    mlir::IRMapping &copies);

/// Like `axesLike`, but the copy of `changed` runs over `range`. `changed` need not be one of them.
Axes axesWithRange(mlir::ValueRange axes, mlir::Value changed, const AxisRange &range,
                   std::optional<AxisKind> kind = std::nullopt);
/// Emits a loop over `axes` with a copy of `body`, in which those axes stand for `originals`.
LoopOp copyIntoLoop(IndexBuilder &builder, llvm::ArrayRef<Axis> axes, mlir::ValueRange originals,
                    mlir::Block &body);

/// Emits a `cast`, unless the value already has the type.
mlir::Value castIfNeeded(IndexBuilder &builder, mlir::Value value, mlir::Type type);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_COPYING_H
