// Emits the code with which a kernel finds its work in the words that the runtime laid out.
#ifndef OPSMITH_CODEGEN_GPU_PIECES_H
#define OPSMITH_CODEGEN_GPU_PIECES_H

#include "codegen/common/Folds.h"
#include "runtime/cuda/kernel.h"

namespace opsmith {

/// A kernel's name ends in one of these and its index width, as the runtime's `form_suffixes` do.
constexpr llvm::StringLiteral flatSuffix = "_flat", tiledSuffix = "_tiled";

Index readSlot(IndexBuilder &builder, int64_t number);
/// Divides a number that is not negative by the divisor at `slot`.
Index divide(IndexBuilder &builder, mlir::Value dividend, int64_t slot);

struct Table {
  int64_t slot, mostAxes, cursors;
  int64_t usualAxes; ///< Any further ones take a slower loop, which keeps the code short.
};

/// Splits the flat index `number` along the table's axes, and returns `cursors` advanced to that
/// point. They stand for the table's cursors from number `first` on.
llvm::SmallVector<mlir::Value> locate(IndexBuilder &builder, mlir::Value number, Table table,
                                      mlir::ValueRange cursors, int64_t first = 0);

/// The iterations that one thread, or one team, takes at a time.
struct GridPiece {
  llvm::SmallVector<mlir::Value> cursors;
  /// For each of its own axes: how much of that is left, and each cursor's step.
  mlir::Value left[OWN_AXES];
  llvm::SmallVector<mlir::Value> steps[OWN_AXES];
};

/// A grid-stride loop, in which each block takes `perBlock` pieces at a time, and shares its
/// threads evenly among them.
void forEachPiece(IndexBuilder &builder, GridOp grid, int64_t perBlock,
                  llvm::function_ref<void(const GridPiece &)> visit);

Index threadInBlock(IndexBuilder &builder);

/// Clones the grid's body into a nest of `count` iterations, from 1 to the lanes of `unroll`.
NestOp cloneAsLanes(IndexBuilder &builder, GridOp grid, mlir::Value count, UnrollAttr unroll,
                    llvm::ArrayRef<mlir::Value> starts, llvm::ArrayRef<mlir::Value> steps);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_PIECES_H
