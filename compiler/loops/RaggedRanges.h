// Makes the contractions of a block of rows rectangular, where their ranges depend on the row.
#ifndef OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H
#define OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The `contract`s of a root that only a range which depends on the row keeps from being tiled.
llvm::SmallVector<ContractOp> findRaggedContractions(LoopOp root);

/// Rewrites those of a block, which is a root in a loop of tasks.
void straightenRanges(LoopOp block);

/// Emits, before the block, the loop that finds the hull of a ragged axis in it. The length of the
/// range has the form `min(loaded, bound)`, so that scratch can be reserved for it.
AxisRange measureHull(LoopOp block, mlir::Value axis);

/// Adds a condition to the mask of a read. The condition must be defined before the read.
void narrowMask(GetOp read, mlir::Value condition);
/// Masks a read where that subscript of it is out of range, as it may be in a hull.
void maskOutside(ViewAccess read, const Subscript &subscript);
/// Emits the guard on those of the subscripts that are not surely in range. It is null if all are.
mlir::Value guardUnsure(IndexBuilder &builder, llvm::ArrayRef<Subscript> subscripts);
/// Gives each read in the op that guard, since the op runs iterations that no check has covered.
void maskUnsureReads(mlir::Operation *op);

/// Copies the slice of an expression's leaves, as `copySlice` does, and returns it over the copies.
Expr copyExpr(IndexBuilder &builder, const Expr &expr, mlir::Operation *scope,
              mlir::IRMapping &copies);
AxisRange copyRange(IndexBuilder &builder, mlir::Value axis, mlir::Operation *scope,
                    mlir::IRMapping &copies);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H
