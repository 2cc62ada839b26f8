#include "codegen/common/Contraction.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Slicer.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {

/// On Zen 3 a tile takes 0.7 microseconds to start, in which the nest itself does this many
/// products.
constexpr int64_t fewestProducts = 4096;

Values Contraction::extentsOf(int group) const {
  return llvm::map_to_vector(groups[group], [&](unsigned axis) { return extents[axis]; });
}

std::optional<unsigned> Contraction::findCursor(Value value) const {
  const auto *found =
      llvm::find_if(cursors, [&](const Cursor &each) { return each.value == value; });
  return found == cursors.end() ? std::nullopt : std::optional<unsigned>(found - cursors.begin());
}

SmallVector<unsigned> Contraction::cursorsOf(ValueRange values) const {
  llvm::SetVector<Value> reached = sourcesOf(nest, values);
  return llvm::filter_to_vector(llvm::seq<unsigned>(cursors.size()), [&](unsigned number) {
    return reached.contains(cursors[number].value);
  });
}

static void joinCursors(Contraction &found, NestOp inner) {
  NestOp outer = found.nest;
  auto still = CursorAttr::get(outer.getContext(), 0, Pace::Fixed, 0);
  auto add = [&](BlockArgument value, Value start, ValueRange innerSteps, CursorAttr innerFacts) {
    Contraction::Cursor cursor{value, start, Values(outer.getRank()), still, innerFacts};
    if (isDefinedIn(outer, start)) {
      unsigned number = cast<BlockArgument>(start).getArgNumber();
      cursor = {value, outer.getStarts()[number], outer.getSteps(number), outer.getCursor(number),
                innerFacts};
    }
    llvm::append_range(cursor.steps, innerSteps);
    cursor.steps.resize(found.extents.size());
    found.cursors.push_back(cursor);
  };
  for (BlockArgument cursor : outer.getBody()->getArguments())
    if (!llvm::all_of(cursor.getUsers(), llvm::IsaPred<NestOp>))
      add(cursor, cursor, {}, still);
  for (BlockArgument cursor : inner.getBody()->getArguments()) {
    unsigned number = cursor.getArgNumber();
    add(cursor, inner.getStarts()[number], inner.getSteps(number), inner.getCursor(number));
  }
}

static Contraction describe(TakeOp take) {
  Contraction found;
  found.fold = take.getFold();
  found.nest = found.fold->getParentOfType<NestOp>();
  auto inner = cast<NestOp>(take->getParentOp());
  size_t parts = take.getValues().size();
  found.left = take.getFactors().take_front(parts);
  found.right = take.getFactors().drop_front(parts);
  found.extents = found.nest.getExtents();
  llvm::append_range(found.extents, inner.getExtents());
  joinCursors(found, inner);
  ArrayRef<int32_t> outer = take.getGroupsAttr().asArrayRef();
  for (unsigned axis = 0; axis < found.extents.size(); ++axis)
    found.groups[axis < outer.size() ? outer[axis] : GROUP_DEPTH].push_back(axis);
  return found;
}

SmallVector<Contraction, 0> claimContractions(Operation *module) {
  SmallVector<Contraction, 0> all;
  module->walk([&](TakeOp take) {
    if (!take.getGroups())
      return;
    all.push_back(describe(take));
    take.getFold().setHasTiles(true);
    take.getFactorsMutable().clear();
    take.removeGroupsAttr();
    take.removeHalfAttr();
  });
  return all;
}

/// With one row or one column, no element of a factor is used often enough to copy it.
Index isWorthTiling(IndexBuilder &b, ValueRange counts) {
  Index products = b(counts[GROUP_BATCH]).min(1);
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH})
    products = products * b(counts[group]).min(fewestProducts);
  Index isWide = b(counts[GROUP_COLUMNS]) > 1;
  isWide = isWide & (b(counts[GROUP_ROWS]) > 1);
  return isWide & (products >= fewestProducts);
}

Value multiplyAdd(IndexBuilder &b, Value x, Value y, Value sum) {
  if (isa<FloatType>(getElementTypeOrSelf(x)))
    return math::FmaOp::create(b, x, y, sum);
  return b(x) * y + sum;
}

} // namespace opsmith
