#include "compiler/loops/Contractions.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Hulls.h"

using namespace mlir;

namespace opsmith {

bool isKnownByRow(Value axis, LoopOp root) {
  AxisRange range = rangeOf(axis);
  Variables variables(root);
  Values leaves = range.isNonEmpty().getLeaves();
  auto isEarly = [&](Operation *op) {
    auto read = dyn_cast<GetOp>(op);
    return op->getParentOp() == root && !op->getNumRegions() && !isa<ScratchOp>(op) &&
           !(read && mayWrite(root, View(read.getView())));
  };
  auto isInnerAxis = [&](Value leaf) {
    return isAxis(leaf) && variables.contains(leaf) && !llvm::is_contained(root.getAxes(), leaf);
  };
  return root.isParallel() && llvm::none_of(leaves, isInnerAxis) &&
         llvm::all_of(sliceOf(leaves, root), isEarly) && hullOf(range.low, variables).low &&
         hullOf(range.high, variables).high;
}

std::optional<Values> findRectangularAxes(Operation *op, Ranges ranges) {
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
  llvm::SmallSetVector<Value, 2> ragged;
  auto varies = [&](Value axis) {
    if (!variables.isRagged(axis))
      return false;
    ragged.insert(axis);
    return ranges == Ranges::Rectangular || ragged.size() > 1 || !isKnownByRow(axis, root);
  };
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

std::optional<AxisGroups> groupAxes(ContractOp contract, Ranges ranges) {
  std::optional<Values> axes = findRectangularAxes(contract, ranges);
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

SmallVector<ContractOp> contractionsIn(Operation *op, Ranges ranges) {
  SmallVector<ContractOp> found;
  op->walk<WalkOrder::PreOrder>([&](ContractOp contract) {
    if (groupAxes(contract, ranges))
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
