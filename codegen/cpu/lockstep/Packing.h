// Copies the operands of a lockstep nest that are strided across its lanes into a buffer, where
// they are dense.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_PACKING_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_PACKING_H

#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The accesses that one cursor of a nest leads to, if they can go through a buffer.
struct PackedOperand {
  /// The nest's cursor, the inner one that starts at it, and so on to the one that is accessed.
  llvm::SmallVector<mlir::BlockArgument> chain;
  /// One write, or reads at the last cursor plus gaps.
  llvm::SmallVector<mlir::Operation *> accesses;
  int64_t width;

  // These are the same throughout a call.
  mlir::Value isPacked = {};
  mlir::Value terms = {};    ///< The elements that it has for each column.
  mlir::Value isShared = {}; ///< Whether all rows and planes have the same ones.

  unsigned getCursor() const { return chain.front().getArgNumber(); }
};

class Packing {
public:
  /// Decides, at the builder's insertion point, which operands this call packs. `steps` has each
  /// cursor's steps along planes, rows and columns.
  Packing(IndexBuilder &builder, NestOp nest, mlir::ValueRange steps, int64_t lanes,
          const CpuTarget &target);

  /// Puts the nest in loops over strips of columns, and emits the copies around it. `copyFor` gives
  /// the tile copy for a width.
  void apply(llvm::function_ref<mlir::func::FuncOp(int64_t)> copyFor);

  llvm::SmallVector<PackedOperand, 2> operands;

private:
  NestOp nest;
  int64_t lanes;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_PACKING_H
