// Turns a loop that looks for the first extreme into a reduction of a value and its place.
//
//   loop (%i < %n) {                               %top, %place = reduce(%x[%i], %i ...)
//     if %x[%i] > %best {                  =>      if %top > %best {
//       %best, %at = %x[%i], %i                      %best, %at = %top, %place
#include "compiler/ordering/Steps.h"

using namespace mlir;

namespace opsmith::ordering {

/// Of equal values, the earlier one wins.
static void addCombiner(ReduceOp reduce, Comparison wins) {
  SourceBuilder b(reduce);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  reduce.setIdentitiesAttr(
      b.getF64ArrayAttr({wins == Comparison::Gt ? -infinity : infinity, infinity}));
  Block *block = b.createBlock(&reduce.getCombine());
  for (unsigned number : {0, 1, 0, 1})
    block->addArgument(reduce.getResult(number).getType(), b.getLoc());
  Value u = block->getArgument(0), p = block->getArgument(1);
  Value v = block->getArgument(2), q = block->getArgument(3);
  Value isBetter = b.compare(wins, u, v), isEqual = b.compare(Comparison::Eq, u, v);
  Value isEarlier = b.compare(Comparison::Lt, p, q);
  Value isFirst = OrOp::create(b, isBetter, AndOp::create(b, isEqual, isEarlier));
  YieldOp::create(b,
                  Values{SelectOp::create(b, isFirst, u, v), SelectOp::create(b, isFirst, p, q)});
}

/// `best` and `at` are the numbers of the two carried values.
static bool formSearch(IterateOp loop, unsigned best, unsigned at) {
  Operation &yield = loop.getBody()->back();
  auto better = yield.getOperand(best).getDefiningOp<SelectOp>();
  auto later = yield.getOperand(at).getDefiningOp<SelectOp>();
  if (!better || !later || better.getCondition() != later.getCondition())
    return false;
  auto test = better.getCondition().getDefiningOp<CompareOp>();
  auto place = later.getIfTrue().getDefiningOp<CastOp>();
  Value term = better.getIfTrue(), old = loop.getCarried()[best];
  if (!test || !place || place.getInput() != loop.getAxes()[0] || better.getIfFalse() != old ||
      later.getIfFalse() != loop.getCarried()[at] || !old.hasNUses(2) ||
      !later.getIfFalse().hasOneUse() || !test.getResult().hasNUses(2) || !better->hasOneUse() ||
      !later->hasOneUse() ||
      !llvm::is_contained({Comparison::Lt, Comparison::Gt}, test.getComparison()))
    return false;
  bool isTermFirst = test.getLhs() == term;
  if (test->getOperand(!isTermFirst) != term || test->getOperand(isTermFirst) != old)
    return false;
  bool isMax = (test.getComparison() == Comparison::Gt) == isTermFirst;
  Comparison wins = isMax ? Comparison::Gt : Comparison::Lt;

  SourceBuilder b(loop);
  ReduceOp reduce = b.reduce(
      rangesOf(loop.getAxes()), {}, {term.getType(), b.getI64Type()}, [&](ValueRange axes) {
        b.take(loop, axes);
        return Values{withoutNan(b, isMax ? Combiner::Max : Combiner::Min, term),
                      b.convert(axes[0], b.getI64Type())};
      });
  addCombiner(reduce, wins);
  markMade(reduce);
  Value isFound = b.compare(wins, reduce.getResult(0), loop.getInits()[best]);
  Value found = b.convert(reduce.getResult(1), b.getIndexType());
  for (auto [number, value] :
       {std::pair(best, Value(reduce.getResult(0))), {at, b.convert(found, place.getType())}}) {
    loop.getResult(number).replaceAllUsesWith(
        SelectOp::create(b, isFound, value, loop.getInits()[number]));
    loop.getCarried()[number].replaceAllUsesWith(loop.getInits()[number]);
  }
  loop.erase();
  return true;
}

bool formSearch(IterateOp loop) {
  return loop->getNumResults() == 2 && loop.getAxes().size() == 1 && !loop.getReversed() &&
         !rangeOf(loop.getAxes()[0]).isPack() && !hasWrite(loop) &&
         (formSearch(loop, 0, 1) || formSearch(loop, 1, 0));
}

} // namespace opsmith::ordering
