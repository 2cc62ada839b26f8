// Emits the code with which a kernel finds its work in the words that the runtime laid out.
#ifndef OPSMITH_CODEGEN_GPU_PIECES_H
#define OPSMITH_CODEGEN_GPU_PIECES_H

#include "codegen/common/Folds.h"
#include "runtime/cuda/kernel.h"

namespace opsmith {

/// A kernel's name ends in one of these and its index width, as the runtime's `form_suffixes` do.
constexpr llvm::StringLiteral flatSuffix = "_flat", tiledSuffix = "_tiled";

/// Reads the kernel's word of that number.
Index readSlot(IndexBuilder &builder, int64_t number);
/// Divides a number that is not negative by the divisor at `slot`.
Index divide(IndexBuilder &builder, mlir::Value dividend, int64_t slot);

/// A table of extents and steps in the kernel's words, from `slot` on. runtime/cuda/kernel.h has
/// its layout.
struct Table {
  int64_t slot, mostAxes, cursors;
  int64_t usualAxes; ///< This many axes get unrolled code. The others take a slower loop.
};

/// Splits the flat index `number` into an index along each of the table's axes, and returns
/// `cursors` advanced by those. `cursors[0]` takes the steps of the table's cursor number `first`,
/// and so on.
llvm::SmallVector<mlir::Value> locate(IndexBuilder &builder, mlir::Value number, Table table,
                                      mlir::ValueRange cursors, int64_t first = 0);

/// The iterations that one thread, or one team, takes at a time.
struct GridPiece {
  llvm::SmallVector<mlir::Value> cursors;
  /// For each axis that the piece spans: the iterations from its start to the axis's end, and each
  /// cursor's step.
  mlir::Value left[OWN_AXES];
  llvm::SmallVector<mlir::Value> steps[OWN_AXES];
};

/// Emits a grid-stride loop, in which each block takes `perBlock` pieces at a time, and divides its
/// threads evenly among them.
void forEachPiece(IndexBuilder &builder, GridOp grid, int64_t perBlock,
                  llvm::function_ref<void(const GridPiece &)> visit);

Index threadInBlock(IndexBuilder &builder);

/// Clones the grid's body into a nest of `count` iterations, from 1 to the lanes of `unroll`.
NestOp cloneAsLanes(IndexBuilder &builder, GridOp grid, mlir::Value count, UnrollAttr unroll,
                    llvm::ArrayRef<mlir::Value> starts, llvm::ArrayRef<mlir::Value> steps);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_PIECES_H
