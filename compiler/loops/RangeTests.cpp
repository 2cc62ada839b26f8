#include "compiler/loops/RangeTests.h"
#include "dialects/analysis/Inequalities.h"
#include "dialects/analysis/Polynomial.h"

using namespace mlir;

namespace opsmith {
namespace {

/// One of the conditions that must all hold. It holds where `margin >= 0`, unless that is null.
struct Conjunct {
  Expr condition, margin;
};
using Conjuncts = SmallVector<Conjunct, 4>;

} // namespace

static void addConjuncts(const Expr &condition, bool isNegated, Conjuncts &conjuncts) {
  if (condition.is(ExprKind::Not))
    return addConjuncts(condition[0], !isNegated, conjuncts);
  if (condition.is(isNegated ? ExprKind::Or : ExprKind::And)) {
    for (const Expr &operand : condition.getOperands())
      addConjuncts(operand, isNegated, conjuncts);
    return;
  }
  Expr margin;
  if (condition.is(ExprKind::Ge) || condition.is(ExprKind::Gt))
    margin = condition[0] - condition[1] - int{condition.is(ExprKind::Gt)};
  else if (condition.is(ExprKind::Le) || condition.is(ExprKind::Lt))
    margin = condition[1] - condition[0] - int{condition.is(ExprKind::Lt)};
  conjuncts.push_back({isNegated ? Expr::node(ExprKind::Not, {condition}) : condition,
                       margin && isNegated ? -1 - margin : margin});
}

RangeTests findRangeTests(const Statement &statement, const Expr &condition) {
  // Arithmetic on data may wrap, so two ways of writing it need not agree.
  if (statement.getVariables().hasLoaded(condition))
    return {{}, condition};
  Conjuncts conjuncts;
  addConjuncts(condition, /*isNegated=*/false, conjuncts);
  auto findMargin = [&](const Expr &margin) {
    return llvm::find_if(conjuncts, [&](const Conjunct &each) {
      return each.margin && Atoms().areEqual(each.margin, margin);
    });
  };
  SmallVector<Value> leaves = condition.getLeaves();
  auto isElsewhere = [&](Value leaf) { return !llvm::is_contained(leaves, leaf); };
  RangeTests found;
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts) {
      if (!access.condition || part.role != Subscript::Plain || part.extent.isPack() ||
          part.index.hasLeaf(isElsewhere))
        continue;
      Conjunct *lower = findMargin(part.index), *upper = findMargin(part.extent - 1 - part.index);
      bool testsLower = lower != conjuncts.end(), testsUpper = upper != conjuncts.end();
      if (lower == upper || (!testsLower && !isSurelyAtLeast(part.index, 0)) ||
          (!testsUpper && !isSurelyAtLeast(part.extent - 1, part.index)))
        continue;
      for (Conjunct *each : {lower, upper})
        if (each != conjuncts.end())
          *each = {};
      found.guarded.push_back(part);
    }
  if (found.guarded.empty())
    return {{}, condition};
  for (const Conjunct &each : conjuncts)
    if (each.condition)
      found.rest = found.rest & each.condition;
  return found;
}

} // namespace opsmith
