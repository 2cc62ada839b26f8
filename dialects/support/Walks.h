// Searches of an op and of all that is in it. They stop at the first match.
#ifndef OPSMITH_DIALECTS_SUPPORT_WALKS_H
#define OPSMITH_DIALECTS_SUPPORT_WALKS_H

#include "mlir/IR/Operation.h"

namespace opsmith {

/// Whether the test holds for `root`, or for an op in it.
inline bool anyOp(mlir::Operation *root, llvm::function_ref<bool(mlir::Operation *)> test) {
  auto visit = [&](mlir::Operation *op) {
    return test(op) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

/// Whether `root`, or an op in it, is one of `Ops`.
template <typename... Ops>
bool containsOp(mlir::Operation *root) {
  return anyOp(root, llvm::IsaPred<Ops...>);
}

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_WALKS_H
