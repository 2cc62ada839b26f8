#ifndef OPSMITH_CODEGEN_COMMON_PASSES_H
#define OPSMITH_CODEGEN_COMMON_PASSES_H

#include "dialects/support/Ops.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/common/Passes.h.inc"

/// The ops of a kind, inner ones first, for a pass that is about to replace them.
template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

/// Whether the value is defined in one of the op's regions, at any depth.
inline bool isDefinedIn(mlir::Operation *op, mlir::Value value) {
  return op->isAncestor(value.getParentRegion()->getParentOp());
}

/// For a base pointer `item %table[%cursor]`, returns the cursor. For any other, returns null.
inline mlir::BlockArgument entryCursorOf(mlir::Value base) {
  auto item = base.getDefiningOp<ItemOp>();
  return item ? llvm::dyn_cast<mlir::BlockArgument>(item.getOffset()) : mlir::BlockArgument();
}

/// Moves the op's body to the builder's insertion point.
void inlineBody(mlir::OpBuilder &builder, mlir::Operation *op, mlir::ValueRange arguments);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_PASSES_H
