#ifndef OPSMITH_CODEGEN_CPU_PASSES_H
#define OPSMITH_CODEGEN_CPU_PASSES_H

#include "dialects/ir/Ops.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/cpu/Passes.h.inc"

/// The ops of a kind, inner ones first, for a pass that is about to replace them.
template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_PASSES_H
