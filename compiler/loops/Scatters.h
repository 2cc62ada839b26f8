// What the passes on scatters have in common. A *scatter* is a loop that ends in an `update`.
#ifndef OPSMITH_COMPILER_LOOPS_SCATTERS_H
#define OPSMITH_COMPILER_LOOPS_SCATTERS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The `update` that ends the op's body, if the op is a loop, and else null. The op may be null.
UpdateOp updateOf(mlir::Operation *op);

/// The updates of the scatters that are as `opsmith-form-loops` left them.
llvm::SmallVector<UpdateOp> findUnscheduledScatters(mlir::Operation *op);

UpdateOp createUpdate(IndexBuilder &builder, mlir::Value view, llvm::ArrayRef<Expr> indices,
                      mlir::Value value, Combiner combiner, mlir::Value mask = {});

/// The parts of an update's mask, but for the guards on its subscripts.
Values findConditions(mlir::Value mask);

/// Emits what an element holds before the scatter: the number after `from`, or else its value.
mlir::Value emitInitial(IndexBuilder &builder, UpdateOp update, llvm::ArrayRef<Expr> element);

/// Emits `for i in range(count): total = step(i, total)`, and returns the last total.
mlir::Value buildRunningTotal(IndexBuilder &builder, const Expr &count, mlir::Value total,
                              llvm::function_ref<mlir::Value(Index, mlir::Value)> step);

/// Emits the combination of a scatter's values over some of its axes, which must not affect where
/// they go. `copies` has the other axes.
mlir::Value emitReduced(IndexBuilder &builder, UpdateOp update, mlir::ValueRange axes,
                        mlir::IRMapping copies);
/// Whether a scatter's values may be combined along those axes as a reduction would.
bool canReduce(UpdateOp update, mlir::ValueRange axes);

/// Rewrites a scatter by `add` so that it first sums over the axes that do not affect where a value
/// goes, and returns that reduction. It returns null, and changes nothing, if there are none.
///
///   loop (%f, %i, %y) { update add %x[%y + %i], %v }
///     =>   loop (%i, %y) { %sum = loop reduce(%f) { yield %v }; update add %x[%y + %i], %sum }
LoopOp sumBeforeUpdating(UpdateOp update);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_SCATTERS_H
