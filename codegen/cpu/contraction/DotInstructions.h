// The ways in which a CPU can multiply two vectors of factors, and add the products to one of sums.
#ifndef OPSMITH_CODEGEN_CPU_CONTRACTION_DOTINSTRUCTIONS_H
#define OPSMITH_CODEGEN_CPU_CONTRACTION_DOTINSTRUCTIONS_H

#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The dtypes of two factors of one width. Narrow integers are summed in i32, and bf16 in f32.
struct DotFactors {
  DType left, right;

  int64_t getWidth() const { return dtype_info[left].dlpack.bits / 8; }
  /// The type in which a factor is loaded, and that of a sum.
  mlir::Type getStoredType(mlir::MLIRContext *context) const;
  mlir::Type getSumType(mlir::MLIRContext *context) const;
};

struct DotInstruction {
  /// The products that go into one lane of the sums.
  int64_t products;
  /// Empty for plain arithmetic, which every CPU of the target runs. Else the function of LLVM, the
  /// feature that it needs, and that feature's bit in `opsmith_rt_cpu_dots`.
  std::string intrinsic = {};
  llvm::StringRef feature = {};
  int32_t bit = 0;
  /// Whether it takes the right factor first.
  bool swaps = false;
  /// Whether the left factor has the wrong signedness for it. Flipping that factor's highest bit
  /// then adds 128 to it, or takes 128 away, for which the sums must be corrected.
  bool flips = false;
};

/// The best first. The last is plain arithmetic.
llvm::SmallVector<DotInstruction, 2> dotInstructionsFor(const DotFactors &factors,
                                                        const CpuTarget &target);

/// Emits `sums + left * right`, for vectors or, in plain arithmetic, for one product of scalars.
mlir::Value emitDot(IndexBuilder &builder, const DotInstruction &instruction,
                    const DotFactors &factors, mlir::Value sums, mlir::Value left,
                    mlir::Value right);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_CONTRACTION_DOTINSTRUCTIONS_H
