#include "dialects/analysis/PerDimension.h"

using namespace mlir;

namespace opsmith {

bool variesByDimension(DefOp def, unsigned position) {
  return def.isPack(position) || def.findPerDimension(position);
}

SmallVector<unsigned> findVarying(DefOp def, ExprAttr expr) {
  SmallVector<unsigned> positions = expr.getPositions();
  llvm::erase_if(positions, [&](unsigned position) { return !variesByDimension(def, position); });
  return positions;
}

SmallVector<unsigned> findVarying(DefOp def, const Expr &expr) {
  SmallVector<unsigned> positions;
  for (Value leaf : expr.getLeaves())
    if (auto size = dyn_cast<BlockArgument>(leaf);
        size && size.getOwner() == def.getBody() && variesByDimension(def, size.getArgNumber()))
      positions.push_back(size.getArgNumber());
  return positions;
}

unsigned findRankSource(DefOp def, unsigned position) {
  while (ClauseAttr let = def.findPackLet(position))
    position = findVarying(def, let.getExpr()).front();
  ParameterAttr integers = def.findPerDimension(position);
  return integers ? integers.getDims()[0].getPosition() : position;
}

} // namespace opsmith
