// Microkernels: the functions that multiply two tiles in registers.
//
// They see only dense rows of numbers, so one for each type serves every op.
#ifndef OPSMITH_CODEGEN_CPU_CONTRACTION_MICROKERNEL_H
#define OPSMITH_CODEGEN_CPU_CONTRACTION_MICROKERNEL_H

#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// `sums = left * right`, or `sums += left * right`. Distances are in bytes. The rows of `right`
/// and of `sums` must have room for whole vectors, and `sums` for whole register tiles of rows.
struct TileProduct {
  mlir::Value left, right, sums;
  mlir::Value round; ///< For `opsmith_rt_fetch_ahead`.
  mlir::Value leftPitch, rightPitch, sumsPitch;
  mlir::Value rows, columns, depth;
  mlir::Value adds; ///< An index, which is 0 to overwrite the sums.
  /// Each row of `right` serves `shifts` steps of the depth, each of which starts `shift` further.
  mlir::Value shifts, shift;
  /// In such a row, a `gap` follows each `segment` vectors.
  mlir::Value segment, gap;

  /// In the order of a microkernel's arguments.
  llvm::SmallVector<mlir::Value *> fields() {
    return {&left,    &right, &sums, &round,  &leftPitch, &rightPitch, &sumsPitch, &rows,
            &columns, &depth, &adds, &shifts, &shift,     &segment,    &gap};
  }
};

/// Adds a private function without results to the module.
mlir::func::FuncOp declareKernel(mlir::ModuleOp module, const llvm::Twine &name,
                                 mlir::TypeRange types);
/// Gives it a body, and sets the fields to its arguments.
IndexBuilder startKernel(mlir::func::FuncOp function, llvm::ArrayRef<mlir::Value *> fields);

/// The vectors in a row of the register tile.
int64_t tileVectors(const CpuTarget &target);

/// Finds the type's microkernel in the module, or adds it. With `imports` that is only a
/// declaration.
mlir::func::FuncOp microkernelFor(mlir::ModuleOp module, mlir::Type type, const CpuTarget &target,
                                  bool imports);

/// A module that exports each type's microkernel, for the objects of a library to share.
mlir::OwningOpRef<mlir::ModuleOp> exportMicrokernels(mlir::Location location,
                                                     const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_CONTRACTION_MICROKERNEL_H
