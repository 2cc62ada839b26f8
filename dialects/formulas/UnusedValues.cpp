// Erases what a def's formulas compute and nothing uses. That includes a value that a loop only
// passes on to itself, such as the f64 shadow of a counter that never meets a float.
#include "dialects/formulas/Sinking.h"
#include "dialects/source/Results.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace opsmith::formulas {

static bool isErasable(Operation *op) { return op->getNumResults() && !isa<IterateOp, TempOp>(op); }

/// Whether it is a loop that does nothing but compute its results.
static bool isIdleLoop(Operation *op) {
  auto isOuterTensor = [&](Value operand) {
    return isa<opsmith::TensorType>(operand.getType()) &&
           !op->isAncestor(operand.getParentBlock()->getParentOp());
  };
  auto findEffect = [&](Operation *inner) {
    bool writes =
        isa<StoreOp, MapOp, ScatterOp>(inner) && llvm::any_of(inner->getOperands(), isOuterTensor);
    return writes || isa<CallOp, CheckOp, PrintOp>(inner) ? WalkResult::interrupt()
                                                          : WalkResult::advance();
  };
  return isa<IterateOp>(op) && !op->walk(findEffect).wasInterrupted();
}

static DenseSet<Value> findNeeded(DefOp def) {
  llvm::SetVector<Value> needed;
  def.walk([&](Operation *op) {
    if (auto loop = dyn_cast<IterateOp>(op)) {
      needed.insert_range(loop.getIndices());
      if (loop.getCondition())
        needed.insert_range(
            ArrayRef{Value(loop.getCondition()), terminatorOf(op)->getOperands().back()});
    } else if (!isErasable(op) && !(isa<YieldOp>(op) && hasSeparateValues(op->getParentOp()))) {
      needed.insert_range(op->getOperands());
    }
  });
  for (size_t next = 0; next < needed.size(); ++next) {
    auto result = dyn_cast<OpResult>(needed[next]);
    if (!result) {
      auto argument = cast<BlockArgument>(needed[next]);
      auto loop = dyn_cast<IterateOp>(argument.getOwner()->getParentOp());
      if (loop && argument.getArgNumber() >= loop.getAxes().size())
        needed.insert(loop.getResult(argument.getArgNumber() - loop.getAxes().size()));
      continue;
    }
    Operation *op = result.getOwner();
    if (auto loop = dyn_cast<IterateOp>(op))
      needed.insert(loop.getInits()[result.getResultNumber()]);
    else
      needed.insert_range(op->getOperands());
    if (hasSeparateValues(op))
      needed.insert(terminatorOf(op)->getOperand(result.getResultNumber()));
  }
  return {needed.begin(), needed.end()};
}

void eraseUnused(DefOp def) {
  DenseSet<Value> needed = findNeeded(def);
  DenseMap<Operation *, SmallVector<unsigned>> unused;
  def.walk([&](Operation *op) {
    if (!hasSeparateValues(op))
      return;
    for (OpResult result : llvm::reverse(op->getResults())) {
      if (needed.contains(result))
        continue;
      stopYielding(op, unused[op].emplace_back(result.getResultNumber()));
    }
  });
  def.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->use_empty() && (isErasable(op) || isIdleLoop(op)))
      op->erase();
  });
  SmallVector<Operation *> shortened;
  def.walk([&](Operation *op) {
    if (unused.contains(op))
      shortened.push_back(op);
  });
  for (Operation *op : shortened)
    dropResults(op, unused[op]);
}

} // namespace opsmith::formulas
