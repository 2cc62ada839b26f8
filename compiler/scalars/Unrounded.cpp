#include "compiler/scalars/Unrounded.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// Whether the op's result has no more digits than its operands.
static bool keepsDigits(Operation *op) {
  return isa<SelectOp, MinOp, MaxOp, NegOp, AbsOp, CopySignOp, FloorOp, CeilOp, RoundOp, TruncOp,
             FmodOp>(op);
}

static bool addsDigits(Operation *op) {
  if (auto conversion = dyn_cast<CastOp>(op))
    return conversion.getInput().getType().isIndex();
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    APFloat number(static_cast<double>(literalValue(constant.getValue())));
    bool losesDigits = false;
    number.convert(cast<FloatType>(constant.getType()).getFloatSemantics(),
                   APFloat::rmNearestTiesToEven, &losesDigits);
    return losesDigits;
  }
  return !isa<ReadOp, FoldOp, BitcastOp, SignOp>(op) && !keepsDigits(op);
}

/// The fold for whose result of the same number the operand is a value, or null.
static FoldOp findFoldFedBy(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto take = dyn_cast<TakeOp>(op))
    return use.getOperandNumber() < take.getValues().size() ? take.getFold() : FoldOp();
  return dyn_cast<FoldOp>(isa<YieldOp>(op) ? op->getParentOp() : op);
}

DenseSet<Value> findUnroundedHalves(Operation *function) {
  SetVector<Value> found;
  function->walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (isHalf(result.getType()) && addsDigits(op))
        found.insert(result);
  });
  for (size_t next = 0; next < found.size(); ++next)
    for (OpOperand &use : found[next].getUses()) {
      if (keepsDigits(use.getOwner()))
        found.insert(use.getOwner()->getResult(0));
      if (FoldOp fold = findFoldFedBy(use)) {
        unsigned number = use.getOperandNumber();
        found.insert(fold.getResult(number));
        found.insert(fold.getCombine().getArgument(number));
        found.insert(fold.getCombine().getArgument(number + fold.getNumResults()));
      }
    }
  return {found.begin(), found.end()};
}

} // namespace opsmith
