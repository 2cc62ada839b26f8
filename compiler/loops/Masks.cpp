#include "compiler/loops/Masks.h"
#include "codegen/common/Passes.h"
#include "dialects/analysis/Inequalities.h"

using namespace mlir;

namespace opsmith {

Value joinMasks(IndexBuilder &b, Value first, Value second) {
  if (first && second)
    return b(first) & second;
  return first ? first : second;
}

Expr isInRange(const Expr &index, const AxisRange &range) {
  return index.isAtLeast(range.low) & (range.high - 1).isAtLeast(index);
}

void narrowMask(GetOp read, Value condition) {
  IndexBuilder before(read);
  read.getMaskMutable().assign(joinMasks(before, read.getMask(), condition));
}

void maskOutside(ViewAccess read, const Subscript &subscript) {
  IndexBuilder before(read.getOp());
  narrowMask(cast<GetOp>(read.getOp()), isInside(before, subscript));
}

Value guardUnsure(IndexBuilder &b, ArrayRef<Subscript> subscripts) {
  Value guard;
  for (const Subscript &subscript : subscripts)
    if (!subscript.extent.isPack() && !areSurelyInside(subscript))
      guard = joinMasks(b, guard, isInside(b, subscript));
  return guard;
}

void maskUnsureReads(Operation *op) {
  for (GetOp read : collect<GetOp>(op)) {
    IndexBuilder b(read);
    if (Value guard = guardUnsure(b, ViewAccess(read).getSubscripts()))
      narrowMask(read, guard);
  }
}

} // namespace opsmith
