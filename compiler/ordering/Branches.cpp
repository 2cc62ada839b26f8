// Frees the loops under an `if` once they no longer run in order. They stand in a `while` that runs
// once or not at all, which skips them, but which also keeps threads and vectors from them.
//
//   if %k > 0 {                                 for (%i < %n * min(max(%k, 0), 1)) {
//     loop (%i < %n) { %y[%i] = ... }    =>       store ... to %y[%i] if %k > 0
//
// A condition on sizes empties the ranges, as here. One on an axis, such as a test for the border
// of an image, only masks the accesses. A condition on data keeps its `while`.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith::ordering {

bool isBranch(IterateOp loop) {
  return loop.getCondition() && isZero(loop.getBody()->back().getOperands().back());
}

/// An index that is 1 where the condition holds, and else 0.
static Expr indicatorOf(const Expr &condition) {
  auto isPositive = [](const Expr &index) { return index.max(0).min(1); };
  switch (condition.getKind()) {
  case ExprKind::And:
    return indicatorOf(condition[0]).min(indicatorOf(condition[1]));
  case ExprKind::Or:
    return indicatorOf(condition[0]).max(indicatorOf(condition[1]));
  case ExprKind::Not:
    return 1 - indicatorOf(condition[0]);
  case ExprKind::Lt:
  case ExprKind::Ge: {
    Expr isLess = isPositive(condition[1].max(condition[0]) - condition[0]);
    return condition.is(ExprKind::Lt) ? isLess : 1 - isLess;
  }
  case ExprKind::Gt:
  case ExprKind::Le:
    return indicatorOf(Expr::node(condition.is(ExprKind::Gt) ? ExprKind::Lt : ExprKind::Ge,
                                  {condition[1], condition[0]}));
  default:
    return 1 - isPositive(condition[0].max(condition[1]) - condition[0].min(condition[1]));
  }
}

/// Makes one range of the scope empty where the condition is false. A range over a pack cannot be
/// emptied, so a scope that has only those stays as it is.
static void emptyUnless(Operation *scope, const Expr &condition) {
  auto ranges = llvm::map_to_vector(axesOf(scope), rangeOf);
  AxisRange *range = llvm::find_if_not(ranges, std::mem_fn(&AxisRange::isPack));
  if (range == ranges.end())
    return;
  range->high = range->low + range->getExtent() * indicatorOf(condition);
  setRanges(scope, ranges);
}

void openBranch(IterateOp branch) {
  Value mask = branch.getCondition();
  Expr condition(mask);
  auto def = branch->getParentOfType<DefOp>();
  Variables variables(outermostStatementOf(branch));
  Statement statement(branch);
  bool isOfSizes = !variables.occurIn(condition);
  auto isMasked = [&](const Access &access) {
    return (!access.writes && (access.guarded || areSurelyInside(access.subscripts))) ||
           isDefinedIn(branch, access.value) || implies(access.condition, mask);
  };
  // The inner loops may now run when the condition is false. That is acceptable only if the
  // tensors' dimensions bound them.
  auto mayBeLong = [&](Value axis) {
    return variables.hasLoaded(Expr(axis)) ||
           (!isOfSizes && rangeOf(axis).isNonEmpty().hasLeaf([&](Value leaf) {
             return !isAxis(leaf) && !isDimension(def, Expr(leaf));
           }));
  };
  auto mayRun = [&](Operation *scope) {
    return scope == branch ||
           (!isa<IterateOp, MapOp>(scope) && llvm::none_of(axesOf(scope), mayBeLong));
  };
  if (!condition.isCondition() || variables.hasLoaded(condition) ||
      !llvm::all_of(statement.getScopes(), mayRun) ||
      !llvm::all_of(statement.getAccesses(), isMasked) || containsOp<CallOp>(branch))
    return;
  for (Operation *scope : statement.getScopes())
    if (isOfSizes && scope != branch && axesAround(scope->getParentOp(), branch).empty())
      emptyUnless(scope, condition);
  SourceBuilder b(branch);
  b.take(branch, {});
  replaceEach(branch.getCarried(), branch.getInits());
  for (auto [result, init, last] :
       llvm::zip(branch.getResults(), branch.getInits(), branch.getBody()->back().getOperands()))
    result.replaceAllUsesWith(SelectOp::create(b, mask, last, init));
  branch.erase();
}

} // namespace opsmith::ordering
