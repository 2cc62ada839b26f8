#include "compiler/loops/Iterations.h"

using namespace mlir;

namespace opsmith {

Exprs extentsOf(ValueRange axes) {
  return llvm::map_to_vector<4>(axes, [](Value axis) { return rangeOf(axis).getExtent(); });
}

Exprs positionsOf(ValueRange axes, const IRMapping &copies) {
  return llvm::map_to_vector<4>(
      axes, [&](Value axis) { return Expr(copies.lookupOrDefault(axis)) - rangeOf(axis).low; });
}

Expr rowMajorPosition(ValueRange axes) {
  Expr position = 0;
  for (auto [axis, own] : llvm::zip(axes, positionsOf(axes)))
    position = position * countIterations(axis) + own;
  return position;
}

Values splitPosition(IndexBuilder &b, Index position, ValueRange axes) {
  Values values(axes.size());
  for (size_t number = axes.size(); number-- > 0;) {
    Value extent = valueOf(b, countIterations(axes[number]));
    Index own = number ? position.unsignedRem(extent) : position;
    position = position.unsignedDiv(extent);
    values[number] = valueOf(b, Expr(Value(own)) + rangeOf(axes[number]).low);
  }
  return values;
}

bool hasRaggedAxis(ValueRange axes, Operation *scope) {
  return llvm::any_of(axes, [&](Value axis) { return Variables(scope).isRagged(axis); });
}

} // namespace opsmith
