#include "compiler/loops/Copying.h"

using namespace mlir;

namespace opsmith {

Expr remap(const Expr &expr, const IRMapping &copies) {
  return expr.substitute([&](Value leaf) { return Expr(copies.lookupOrDefault(leaf)); });
}

Expr copyExpr(IndexBuilder &b, const Expr &expr, Operation *scope, IRMapping &copies) {
  copySlice(b, expr.getLeaves(), scope, copies);
  return remap(expr, copies);
}

AxisRange copyRange(IndexBuilder &b, Value axis, Operation *scope, IRMapping &copies) {
  return {copyExpr(b, rangeOf(axis).low, scope, copies),
          copyExpr(b, rangeOf(axis).high, scope, copies)};
}

Axes axesWithRange(ValueRange axes, Value changed, const AxisRange &range,
                   std::optional<AxisKind> kind) {
  Axes own = axesLike(axes, kind);
  for (auto [axis, original] : llvm::zip(own, axes))
    if (original == changed)
      axis.range = range;
  return own;
}

LoopOp copyIntoLoop(IndexBuilder &b, ArrayRef<Axis> axes, ValueRange originals, Block &body) {
  return buildLoop(b, axes, [&](ValueRange own) {
    IRMapping copies;
    copies.map(originals, own);
    copyBody(b, body, copies);
  });
}

Value castIfNeeded(IndexBuilder &b, Value value, Type type) {
  return value.getType() == type ? value : CastOp::create(b, type, value);
}

} // namespace opsmith
