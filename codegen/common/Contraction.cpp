#include "codegen/common/Contraction.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Slicer.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {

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

static bool addsFromZero(FoldOp fold) {
  Block &combiner = fold.getCombine().front();
  unsigned count = fold.getNumResults();
  return llvm::all_of(llvm::seq(count), [&](unsigned part) {
    Operation *sum = combiner.back().getOperand(part).getDefiningOp();
    Value identity = fold.getIdentities()[part];
    return isa_and_present<arith::AddFOp, arith::AddIOp>(sum) &&
           sum->getOperand(0) == combiner.getArgument(part) &&
           sum->getOperand(1) == combiner.getArgument(count + part) &&
           (matchPattern(identity, m_Zero()) || matchPattern(identity, m_AnyZeroFloat()));
  });
}

/// Matches `x * y`, or the parts of `(a + bi) * (c + di)`.
static bool findFactors(Contraction &found, ValueRange taken) {
  using namespace matchers;
  Value a, b, c, d;
  if (taken.size() == 1) {
    Operation *product = taken[0].getDefiningOp();
    if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product))
      return false;
    found.left = {product->getOperand(0)};
    found.right = {product->getOperand(1)};
    return true;
  }
  auto times = [](auto x, auto y) { return m_Op<arith::MulFOp>(x, y); };
  if (taken.size() != 2 ||
      !matchPattern(taken[0], m_Op<arith::SubFOp>(times(m_Any(&a), m_Any(&c)),
                                                  times(m_Any(&b), m_Any(&d)))) ||
      !matchPattern(taken[1],
                    m_Op<arith::AddFOp>(times(m_Val(a), m_Val(d)), times(m_Val(b), m_Val(c)))))
    return false;
  found.left = {a, b};
  found.right = {c, d};
  return true;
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

std::optional<Contraction> findContraction(NestOp nest) {
  Contraction found;
  found.nest = nest;
  found.fold = findOnlyFold(nest);
  if (!found.fold || nest->getParentOfType<NestOp>() || !addsFromZero(found.fold))
    return std::nullopt;
  NestOp inner = nestOf(found.fold);
  if (!findFactors(found, takeOf(inner).getValues()))
    return std::nullopt;
  found.extents = nest.getExtents();
  llvm::append_range(found.extents, inner.getExtents());
  joinCursors(found, inner);

  auto moves = [&](ValueRange factor, unsigned axis) {
    return llvm::any_of(found.cursorsOf(factor), [&](unsigned number) {
      Value step = found.cursors[number].steps[axis];
      return step && !isZeroStep(step);
    });
  };
  for (unsigned axis = 0; axis < found.extents.size(); ++axis) {
    bool left = moves(found.left, axis), right = moves(found.right, axis);
    found
        .groups[axis >= nest.getRank() ? GROUP_DEPTH
                : left == right        ? GROUP_BATCH
                : left                 ? GROUP_ROWS
                                       : GROUP_COLUMNS]
        .push_back(axis);
  }
  auto &rows = found.groups[GROUP_ROWS], &columns = found.groups[GROUP_COLUMNS];
  if (rows.empty() || columns.empty())
    return std::nullopt;
  // The output is likely to be dense along its last axis, and vectors run along the columns.
  if (rows.back() > columns.back()) {
    std::swap(rows, columns);
    std::swap(found.left, found.right);
  }
  return found;
}

Value multiplyAdd(IndexBuilder &b, Value x, Value y, Value sum) {
  if (isa<FloatType>(getElementTypeOrSelf(x)))
    return math::FmaOp::create(b, x, y, sum);
  return b(x) * y + sum;
}

} // namespace opsmith
