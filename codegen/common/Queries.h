// Small questions about the IR, which most passes ask.
#ifndef OPSMITH_CODEGEN_COMMON_QUERIES_H
#define OPSMITH_CODEGEN_COMMON_QUERIES_H

#include "dialects/support/Ops.h"

namespace opsmith {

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

/// The outermost nest around the op, or the op itself if there is none.
inline mlir::Operation *outermostNestOr(mlir::Operation *op) {
  while (auto outer = op->getParentOfType<NestOp>())
    op = outer;
  return op;
}

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_QUERIES_H
