#include "codegen/cpu/schedule/Variants.h"
#include "codegen/common/NestEditing.h"
#include "codegen/cpu/vector/LaneAnalysis.h"

using namespace mlir;

namespace opsmith {

/// Whether a guard tests the cursor, or an inner cursor that starts at it.
static bool isGuarded(BlockArgument cursor) {
  return llvm::any_of(cursor.getUses(), [](OpOperand &use) {
    auto inner = dyn_cast<NestOp>(use.getOwner());
    unsigned start = inner ? use.getOperandNumber() - inner.getRank() : 0;
    return inner ? start < inner.getNumCursors() && isGuarded(inner.getBody()->getArgument(start))
                 : isa<WithinOp>(use.getOwner());
  });
}

Variant rowMajor(NestOp nest, int64_t parameter) {
  return llvm::map_to_vector(nest.getBody()->getArguments(), [&](BlockArgument value) -> KnownStep {
    CursorAttr cursor = nest.getCursor(value.getArgNumber());
    bool isParameter = cursor.getPace() == Pace::Parameter;
    int64_t step = cursor.getStep() * (isParameter ? parameter : 1);
    if (!cursor.getWidth())
      return isParameter && !isGuarded(value) ? KnownStep() : step;
    return step < -widestShuffle || step > widestShuffle ? KnownStep() : step * cursor.getWidth();
  });
}

std::optional<Variant> alongUnindexedAxis(NestOp nest, ValueRange steps) {
  size_t cursors = nest.getNumCursors(), rank = cursors ? steps.size() / cursors : 0;
  for (size_t axis = rank ? rank - 1 : 0; axis-- > 0;) {
    Variant variant;
    for (unsigned cursor = 0; cursor < cursors; ++cursor) {
      Value step = steps[cursor * rank + axis];
      int64_t width = nest.getCursor(cursor).getWidth();
      // An index may move if only packs follow, since those often have no dimension.
      bool isLastNamed = step.getType().isIndex() &&
                         llvm::none_of(steps.slice(axis + 1, rank - axis - 1).getTypes(),
                                       llvm::IsaPred<IndexType>);
      KnownStep own = isZeroStep(step) ? 0
                      : width          ? width
                      : isLastNamed    ? getConstantIntValue(step)
                                       : std::nullopt;
      if (!own)
        break;
      variant.push_back(own);
    }
    if (variant.size() == cursors)
      return variant;
  }
  return std::nullopt;
}

StringRef tensorOf(BlockArgument cursor) {
  auto name = dyn_cast<NameLoc>(cursor.getLoc());
  return name ? name.getName().strref().rsplit("_at").first : "";
}

} // namespace opsmith
