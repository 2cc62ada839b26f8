#include "compiler/loops/Dependence.h"

using namespace mlir;

namespace opsmith {

Dependence::Dependence(Operation *scope, ValueRange axes, Operation *inner) : inner(inner) {
  for (auto [number, axis] : llvm::enumerate(axes))
    masks[axis] = uint64_t{1} << number;
  visit(scope, /*isInInner=*/false);
}

uint64_t Dependence::of(ValueRange values) const {
  uint64_t mask = 0;
  for (Value value : values)
    mask |= of(value);
  return mask;
}

/// Records the masks of the op's results and of all that is in it, and returns that of its results.
uint64_t Dependence::visit(Operation *op, bool isInInner) {
  isInInner |= op == inner;
  uint64_t mask = of(op->getOperands());
  if (isa<ScratchOp>(op))
    mask |= of(axesAround(op));
  if (isInInner && isLoop(op)) {
    mask |= onInner;
    for (Value axis : axesOf(op))
      masks[axis] |= onInner;
  }
  if (auto loop = dyn_cast<LoopOp>(op))
    for (Value carried : loop.getCarried())
      masks[carried] = UINT64_MAX;
  for (Region &region : op->getRegions())
    for (Operation &each : region.getOps())
      mask |= visit(&each, isInInner);
  for (Value result : op->getResults())
    masks[result] = mask;
  return mask;
}

} // namespace opsmith
