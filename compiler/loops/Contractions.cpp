#include "compiler/loops/Contractions.h"
#include "compiler/loops/Dependence.h"

using namespace mlir;

namespace opsmith {

std::optional<Values> findRectangularAxes(Operation *op) {
  LoopOp root = rootOf(op);
  if (!root || root == op)
    return std::nullopt;
  for (Operation *level = op; level != root->getParentOp(); level = level->getParentOp()) {
    auto loop = dyn_cast<LoopOp>(level);
    if (!isLoop(level) || (loop && !loop.getCarried().empty()))
      return std::nullopt;
  }
  Values all = axesAround(op, root);
  Variables variables(root);
  auto varies = [&](Value axis) { return variables.isRagged(axis); };
  // A sum of sums becomes one loop, so the ranges inside it count too.
  WalkResult inside = op->walk([&](Operation *inner) {
    return llvm::any_of(axesOf(inner), varies) ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (all.size() > mostAxes || llvm::any_of(all, varies) || inside.wasInterrupted())
    return std::nullopt;
  return axesAround(op->getParentOp(), root);
}

DenseSet<Value> findTableAxes(LoopOp root) {
  DenseSet<Value> axes;
  for (ViewAccess access : accessesIn(root))
    if (access.getView().isTabled())
      axes.insert_range(access.getIndices()[0].getLeaves());
  return axes;
}

std::optional<AxisGroups> groupAxes(ContractOp contract) {
  std::optional<Values> axes = findRectangularAxes(contract);
  if (!axes)
    return std::nullopt;
  Dependence dependence(rootOf(contract), *axes);
  uint64_t first = dependence.of(contract.getFactors()[0]);
  uint64_t second = dependence.of(contract.getFactors()[1]);
  DenseSet<Value> tableAxes = findTableAxes(rootOf(contract));
  AxisGroups groups{{}, {}, {}, false};
  for (Value axis : *axes) {
    bool movesFirst = first & dependence.of(axis), movesSecond = second & dependence.of(axis);
    if (movesFirst == movesSecond || tableAxes.contains(axis)) {
      groups.batch.push_back(axis);
      continue;
    }
    (movesFirst ? groups.rows : groups.columns).push_back(axis);
    groups.isSwapped = movesFirst;
  }
  if (groups.rows.empty() || groups.columns.empty())
    return std::nullopt;
  if (groups.isSwapped)
    std::swap(groups.rows, groups.columns);
  return groups;
}

SmallVector<ContractOp> contractionsIn(Operation *op) {
  SmallVector<ContractOp> found;
  op->walk<WalkOrder::PreOrder>([&](ContractOp contract) {
    if (groupAxes(contract))
      found.push_back(contract);
  });
  return found;
}

std::optional<AxisGroups> findTiledGroups(ContractOp contract) {
  LoopOp root = rootOf(contract);
  if (root != contract->getParentOp() || !root.isParallel())
    return std::nullopt;
  WalkResult others = root.getBody()->walk([&](Operation *op) {
    return op != contract && (op->getNumRegions() || isa<ScratchOp>(op)) ? WalkResult::interrupt()
                                                                         : WalkResult::advance();
  });
  return others.wasInterrupted() ? std::nullopt : groupAxes(contract);
}

} // namespace opsmith
