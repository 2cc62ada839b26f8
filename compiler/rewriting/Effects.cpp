#include "compiler/rewriting/Effects.h"
#include "codegen/common/Passes.h"

using namespace mlir;

namespace opsmith::rewriting {

Effects::Effects(Operation *op) {
  op->walk([&](Operation *user) {
    for (Value tensor : user->getOperands())
      if (isa<opsmith::TensorType>(tensor.getType()) && !isDefinedIn(op, tensor))
        kinds[tensor] |= isAccumulation(user) ? Adds : writesTo(user, tensor) ? Writes : Reads;
  });
}

bool Effects::commutesWith(const Effects &other) const {
  return llvm::all_of(kinds, [&](const auto &entry) {
    unsigned its = other.kinds.lookup(entry.first), both = entry.second | its;
    return !its || both == Reads || both == Adds;
  });
}

bool canMovePast(Operation *op, Operation *later) {
  return Effects(op).commutesWith(Effects(later)) &&
         llvm::none_of(op->getUsers(), [&](Operation *user) { return later->isAncestor(user); });
}

} // namespace opsmith::rewriting
