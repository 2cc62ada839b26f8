#include "dialects/analysis/LateValues.h"

using namespace mlir;

namespace opsmith {

constexpr StringLiteral fromLoop = "comes from a value that a loop carries";

LateValues::LateValues(const Statement &statement) {
  auto note = [&](ValueRange values, StringRef reason) {
    for (Value value : reason.empty() ? ValueRange() : values)
      reasons[value] = reason;
  };
  statement.getOp()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    StringRef reason = explain(op->getOperands());
    if (!reason.empty())
      for (Value axis : isa<MapOp>(op) ? ValueRange() : axesOf(op))
        note(axis, explain(rangeOf(axis).isNonEmpty()));
    if (isa<LoadOp>(op) && statement.getAccessesOf(op).front().tensor.isWritten())
      reason = "is loaded from a tensor that the op writes";
    if (isa<ReduceOp>(op))
      reason = "comes from a reduction";
    if (auto iterate = dyn_cast<IterateOp>(op))
      note(iterate.getCarried(), reason = fromLoop);
    note(op->getResults(), reason);
  });
}

StringRef LateValues::explain(ValueRange values) const {
  for (Value value : values)
    if (StringRef reason = reasons.lookup(value); !reason.empty())
      return reason;
  return {};
}

Exprs conditionsOf(const Access &access) {
  Exprs conditions;
  DenseSet<Value> seen;
  for (Exprs left(access.condition ? 1 : 0, access.condition ? Expr(access.condition) : Expr());
       !left.empty();) {
    Expr part = left.pop_back_val();
    Operation *op = part.getValue() ? part.getValue().getDefiningOp() : nullptr;
    if (part.is(ExprKind::And))
      llvm::append_range(left, part.getOperands());
    else if (!isa_and_present<MulOp, AndOp>(op))
      conditions.push_back(part);
    else if (seen.insert(part.getValue()).second)
      left.append({Expr(op->getOperand(0)), Expr(op->getOperand(1))});
  }
  return conditions;
}

static size_t countUses(const Expr &expr, Value leaf) {
  size_t count = expr.getValue() == leaf;
  for (const Expr &operand : expr.getOperands())
    count += countUses(operand, leaf);
  return count;
}

/// The bounds of `%i - %i mod 2` are wider than its values, since they take each `%i` by itself.
static bool hasLooseBounds(const Variables &variables, const Expr &index) {
  return !variables.linearize(index) && index.hasLeaf([&](Value leaf) {
    return variables.contains(leaf) && countUses(index, leaf) > 1;
  });
}

bool needsCheckingLoop(const Statement &statement, const Access &access,
                       const Subscript &subscript) {
  if (access.guarded || subscript.extent.isPack() || subscript.spans())
    return false;
  Variables variables = statement.getVariables();
  return access.condition || variables.hasLoaded(subscript.index) ||
         hasLooseBounds(variables, subscript.index) ||
         llvm::any_of(axesAround(access.op), [&](Value axis) { return variables.isRagged(axis); });
}

bool checkReadsData(const Statement &statement, const Access &access, const Subscript &subscript) {
  Exprs all = conditionsOf(access);
  all.push_back(subscript.index);
  for (Value axis : axesAround(access.op))
    all.emplace_back(axis);
  return llvm::any_of(all,
                      [&](const Expr &each) { return statement.getVariables().hasLoaded(each); });
}

} // namespace opsmith
