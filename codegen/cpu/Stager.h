// The functions that copy a tile of a tensor to a buffer, in row-major order and without gaps.
//
// They move bits, so one for each element width serves every op. Element (row, column) is at
//
//   table[row * rowJump + column * columnJump] + start + row * rowStep + column * columnStep
#ifndef OPSMITH_CODEGEN_CPU_STAGER_H
#define OPSMITH_CODEGEN_CPU_STAGER_H

#include "codegen/cpu/Target.h"

namespace opsmith {

/// In the order of a stager's arguments. Steps and jumps are in bytes.
struct StagerArguments {
  mlir::Value buffer, table, start, rows, columns, rowStep, columnStep, rowJump, columnJump;

  llvm::SmallVector<mlir::Value> list() const {
    return {buffer, table, start, rows, columns, rowStep, columnStep, rowJump, columnJump};
  }
};

/// A stager may write this many bytes past the tile.
constexpr int64_t stagerSlack = 64;

/// Returns a private declaration, outside any block.
mlir::func::FuncOp declareStager(mlir::Location location, int64_t width);
void defineStager(mlir::func::FuncOp declaration, int64_t width, const CpuTarget &target);

/// A module that exports them all, for the objects of a library to share.
mlir::OwningOpRef<mlir::ModuleOp> exportStagers(mlir::Location location, const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_STAGER_H
