#include "codegen/common/Contraction.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Queries.h"
#include "codegen/common/Slicer.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {

/// On Zen 3, tiled code takes 0.7 microseconds to start. The untiled nest does this many products
/// in that time.
constexpr int64_t fewestProducts = 4096;

bool Contraction::Cursor::movesAlong(unsigned axis) const {
  return steps[axis] && !isZeroStep(steps[axis]);
}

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

/// Follows a cursor outwards through the cursors that it starts at, and collects their steps.
/// `firstAxes` has the place of each nest's first axis in `found.extents`.
static Contraction::Cursor joinCursors(const Contraction &found, BlockArgument last,
                                       const llvm::MapVector<Operation *, unsigned> &firstAxes) {
  auto still = CursorAttr::get(last.getContext(), 0, Pace::Fixed, 0);
  Contraction::Cursor joined{last, last, Values(found.extents.size()), still, still};
  while (isDefinedIn(found.nest, joined.start)) {
    auto cursor = cast<BlockArgument>(joined.start);
    auto nest = cast<NestOp>(cursor.getOwner()->getParentOp());
    unsigned number = cursor.getArgNumber();
    llvm::copy(nest.getSteps(number), joined.steps.begin() + firstAxes.lookup(nest));
    joined.start = nest.getStarts()[number];
    if (nest == found.nest)
      joined.outerFacts = nest.getCursor(number);
    else if (cursor == last)
      joined.innerFacts = nest.getCursor(number);
  }
  return joined;
}

Contraction describeAxes(FoldOp fold, ArrayRef<int32_t> outerGroups) {
  Contraction found;
  found.fold = fold;
  found.nest = fold->getParentOfType<NestOp>();
  found.groups.resize(GROUP_DEPTH);
  llvm::MapVector<Operation *, unsigned> firstAxes;
  found.nest.walk<WalkOrder::PreOrder>([&](NestOp nest) {
    firstAxes[nest] = found.extents.size();
    if (nest != found.nest)
      found.groups.emplace_back();
    for (auto [axis, extent] : llvm::enumerate(nest.getExtents())) {
      (nest == found.nest ? found.groups[outerGroups[axis]] : found.groups.back())
          .push_back(found.extents.size());
      found.extents.push_back(extent);
    }
  });
  for (Operation *nest : llvm::make_first_range(firstAxes))
    for (BlockArgument cursor : nest->getRegion(0).getArguments())
      if (!llvm::all_of(cursor.getUsers(), llvm::IsaPred<NestOp>))
        found.cursors.push_back(joinCursors(found, cursor, firstAxes));
  return found;
}

static Contraction describe(TakeOp take) {
  Contraction found = describeAxes(take.getFold(), take.getGroupsAttr().asArrayRef());
  size_t parts = take.getValues().size();
  found.left = take.getFactors().take_front(parts);
  found.right = take.getFactors().drop_front(parts);
  found.half = take.getHalf().value_or(Type());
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
