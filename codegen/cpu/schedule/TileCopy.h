// Tile copies: the functions that copy a tile of a tensor to rows that are dense.
//
// They move bits, so one for each element width serves every op.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_TILECOPY_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_TILECOPY_H

#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Element (row, column) is at this address, in bytes:
///
///   table[row * rowJump + column * columnJump] + start + row * rowStep + column * columnStep
struct TileSide {
  mlir::Value table, start, rowStep, rowJump, columnStep, columnJump;
};

/// The columns of `to` are dense, so its last two values are not used.
struct TileCopy {
  TileSide to, from;
  mlir::Value rows, columns;
  mlir::Value ahead;   ///< From an element to its place in the next tile, to prefetch. Or 0.
  mlir::Value skew;    ///< What each further column adds to that.
  mlir::Value streams; ///< Not 0 to write past the cache, which `canStream` must allow.

  /// In the order of the function's arguments.
  llvm::SmallVector<mlir::Value *> fields() {
    return {
        &to.table,     &from.table,   &to.start,        &to.rowStep,      &to.rowJump, &from.start,
        &from.rowStep, &from.rowJump, &from.columnStep, &from.columnJump, &rows,       &columns,
        &ahead,        &skew,         &streams};
  }
};

/// A tile copy may write this many bytes past the end of a row.
constexpr int64_t tileCopySlack = 64;
/// Emits a test that the copy of this tile writes nothing past the end of any row.
Index isCopiedExactly(IndexBuilder &builder, const TileCopy &tile, int64_t width,
                      const CpuTarget &target);

/// Whether the tile is transposed into rows that adjoin, and are whole, aligned cache lines.
Index canStream(IndexBuilder &builder, const TileCopy &tile, int64_t width);

/// Whether there is a tile copy for elements of this width.
bool hasTileCopy(int64_t width);
/// Finds the width's tile copy in the module, or adds it. With `imports` that is only a
/// declaration.
mlir::func::FuncOp findTileCopy(mlir::ModuleOp module, int64_t width, const CpuTarget &target,
                                bool imports);
mlir::func::CallOp callTileCopy(IndexBuilder &builder, mlir::func::FuncOp function, TileCopy tile);

/// A module that exports the tile copy of each width, for the objects of a library to share.
mlir::OwningOpRef<mlir::ModuleOp> exportTileCopies(mlir::Location location,
                                                   const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_TILECOPY_H
