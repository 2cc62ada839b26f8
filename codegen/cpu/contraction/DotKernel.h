// Dot kernels: the functions that multiply two tiles which are both dense along the depth.
//
// Each sum is a dot product of two rows, and its vectors run along those. That suits a few rows
// times a large transposed matrix, which is then read just once and in place. It also suits int8
// and bf16, whose instructions add up neighbouring products.
#ifndef OPSMITH_CODEGEN_CPU_CONTRACTION_DOTKERNEL_H
#define OPSMITH_CODEGEN_CPU_CONTRACTION_DOTKERNEL_H

#include "codegen/cpu/contraction/DotInstructions.h"

namespace opsmith {

/// `sums = left * transpose(right)`, or `sums +=` that. Distances are in bytes. `sums` must have
/// room for whole register tiles.
struct DotProduct {
  mlir::Value left, right, sums;
  mlir::Value leftPitch, rightPitch, sumsPitch;
  mlir::Value rows, columns, depthBytes;
  mlir::Value adds; ///< An index, which is 0 to overwrite the sums.

  /// In the order of a kernel's arguments.
  llvm::SmallVector<mlir::Value *> fields() {
    return {&left,      &right, &sums,    &leftPitch,  &rightPitch,
            &sumsPitch, &rows,  &columns, &depthBytes, &adds};
  }
};

/// Finds the kernel for these factors in the module, or adds it.
mlir::func::FuncOp dotKernelFor(mlir::ModuleOp module, const DotFactors &factors,
                                const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_CONTRACTION_DOTKERNEL_H
