// Ways to build loops, to find them, and to copy parts of them.
#ifndef OPSMITH_DIALECTS_LOOP_LOOPS_H
#define OPSMITH_DIALECTS_LOOP_LOOPS_H

#include "dialects/analysis/Axes.h"
#include "dialects/loop/Views.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

/// An axis of a loop that is yet to be built.
struct Axis {
  AxisKind kind;
  AxisRange range;
  mlir::Location location;
};
using Axes = llvm::SmallVector<Axis, 4>;

/// Copies of existing axes. Each keeps its kind, unless `kind` is given.
Axes axesLike(mlir::ValueRange axes, std::optional<AxisKind> kind = std::nullopt);

/// Emits a loop without results. `fill` emits the body at the builder's insertion point.
LoopOp buildLoop(IndexBuilder &builder, llvm::ArrayRef<Axis> axes,
                 llvm::function_ref<void(mlir::ValueRange axes)> fill);
/// Emits a loop with results. `fill` returns what the body yields. Over `reduce` axes nothing is
/// carried, and the caller must then fill the `combine` region.
LoopOp buildLoop(IndexBuilder &builder, llvm::ArrayRef<Axis> axes, mlir::ValueRange inits,
                 llvm::function_ref<Values(mlir::ValueRange axes, mlir::ValueRange carried)> fill);
/// Emits a reduction with a named combiner for each of the types.
LoopOp buildReduction(IndexBuilder &builder, llvm::ArrayRef<Axis> axes,
                      llvm::ArrayRef<Combiner> combiners, mlir::TypeRange types,
                      llvm::function_ref<Values(mlir::ValueRange axes)> fill);
/// Emits a `contract`. `fill` returns the two factors.
ContractOp buildContract(IndexBuilder &builder, llvm::ArrayRef<Axis> axes, mlir::Type type,
                         llvm::function_ref<Values(mlir::ValueRange axes)> fill);

/// Gives all the axes of a loop one kind.
void setKinds(LoopOp loop, AxisKind kind);

/// Emits the value that a combiner leaves unchanged.
mlir::Value emitIdentity(IndexBuilder &builder, Combiner combiner, mlir::Type type);
/// Emits `lhs` combined with `rhs`, which for `set` is `rhs`.
mlir::Value combine(IndexBuilder &builder, Combiner combiner, mlir::Value lhs, mlir::Value rhs);
/// The value of an expression: the leaf itself, or else the result of a new `expr`.
mlir::Value valueOf(IndexBuilder &builder, const Expr &expr);
/// Emits the guard `0 <= index < extent`.
Index isInside(IndexBuilder &builder, const Subscript &subscript);

inline bool isLoop(mlir::Operation *op) { return llvm::isa<LoopOp, ContractOp>(op); }
/// The *root* around an op, which may be the op itself: the outermost loop that has no tasks. Each
/// root becomes one outermost nest. It is null if there is none.
LoopOp rootOf(mlir::Operation *op);
/// The loop of tasks around an op, or else its root.
LoopOp outermostLoopOf(mlir::Operation *op);
/// All the roots in an op, in order.
llvm::SmallVector<LoopOp> rootsIn(mlir::Operation *op);

/// The operands of the op and of those in it, but for the values that are defined in it.
Values valuesUsedBy(mlir::Operation *op);
/// The *slice* of some values: the ops inside `scope` that they are computed from, each before its
/// users. An op with regions stands for all that is in it.
llvm::SetVector<mlir::Operation *> sliceOf(mlir::ValueRange values, mlir::Operation *scope);
/// Copies the slice of the values, skipping what `copies` already maps, and returns the values'
/// copies.
Values copySlice(IndexBuilder &builder, mlir::ValueRange values, mlir::Operation *scope,
                 mlir::IRMapping &copies);
/// Copies the ops of a block, but for its terminator.
void copyBody(IndexBuilder &builder, mlir::Block &block, mlir::IRMapping &copies);
/// Whether the op, or one in it, writes a view.
bool writes(mlir::Operation *op);
/// Erases the ops in `scope` whose results are unused, but for loops that write.
void eraseUnused(mlir::Operation *scope);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_LOOP_LOOPS_H
