#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith {

bool hasSeparateValues(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? !reduce.getCombiners().empty() : isa<IterateOp>(op) && op->getNumResults();
}

void stopYielding(Operation *op, unsigned number) {
  terminatorOf(op)->eraseOperand(number);
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce)
    return cast<IterateOp>(op).getInitsMutable().erase(number);
  auto combiners = llvm::to_vector(reduce.getCombiners());
  combiners.erase(combiners.begin() + number);
  reduce.setCombinersAttr(ArrayAttr::get(op->getContext(), combiners));
}

void dropResults(Operation *op, ArrayRef<unsigned> descending) {
  if (Block &body = op->getRegion(0).front(); isa<IterateOp>(op) && !body.back().getNumOperands())
    body.back().erase();
  SmallVector<Value> kept(op->getResults());
  for (unsigned number : descending) {
    kept.erase(kept.begin() + number);
    if (auto loop = dyn_cast<IterateOp>(op))
      loop.getBody()->eraseArgument(loop.getAxes().size() + number);
  }
  Operation *shorter = OpBuilder(op).insert(Operation::create(
      op->getLoc(), op->getName(), TypeRange(ValueRange(kept)), op->getOperands(),
      op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, op->getNumRegions()));
  for (auto [region, old] : llvm::zip(shorter->getRegions(), op->getRegions()))
    region.takeBody(old);
  for (auto [old, result] : llvm::zip(kept, shorter->getResults()))
    old.replaceAllUsesWith(result);
  op->erase();
}

} // namespace opsmith
