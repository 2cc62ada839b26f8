#include "compiler/entry/ExprEmitter.h"
#include "compiler/entry/Entry.h"

using namespace mlir;

namespace opsmith {

static Index applyBinary(ExprKind kind, Index lhs, Index rhs) {
  switch (kind) {
  case ExprKind::Add:
    return lhs + rhs;
  case ExprKind::Sub:
    return lhs - rhs;
  case ExprKind::Mul:
    return lhs * rhs;
  case ExprKind::FloorDiv:
    return lhs.floorDiv(rhs.max(1));
  case ExprKind::CeilDiv:
    return lhs.ceilDiv(rhs.max(1));
  case ExprKind::Mod:
    return lhs.mod(rhs.max(1));
  case ExprKind::Min:
    return lhs.min(rhs);
  case ExprKind::Max:
    return lhs.max(rhs);
  case ExprKind::Eq:
    return lhs == rhs;
  case ExprKind::Lt:
    return lhs < rhs;
  case ExprKind::Le:
    return lhs <= rhs;
  case ExprKind::Gt:
    return lhs > rhs;
  case ExprKind::Ge:
    return lhs >= rhs;
  case ExprKind::And:
    return lhs & rhs;
  case ExprKind::Or:
    return lhs | rhs;
  default:
    llvm_unreachable("not a binary operator");
  }
}

Index applyOperator(IndexBuilder &builder, ExprAttr expr, function_ref<Index(ExprAttr)> evaluate) {
  if (expr.is(ExprKind::Constant))
    return builder.index(expr.getValue());
  Index result = evaluate(expr[0]);
  if (expr.is(ExprKind::Abs))
    return result.abs();
  if (expr.is(ExprKind::Neg))
    return result * -1;
  if (expr.is(ExprKind::Not))
    return !result;
  for (ExprAttr operand : expr.getOperands().drop_front())
    result = applyBinary(expr.getKind(), result, evaluate(operand));
  return result;
}

Index emitSize(IndexBuilder &builder, DefOp def, ExprAttr expr) {
  if (expr.is(ExprKind::Operand) || expr.isPack())
    return builder(def.getBody()->getArgument(expr.getPosition()));
  return applyOperator(builder, expr, [&](ExprAttr part) { return emitSize(builder, def, part); });
}

RangeEmitter::RangeEmitter(IndexBuilder &builder, ArrayRef<Value> sizes, const Statement *statement)
    : b(builder), sizes(sizes), statement(statement), overflow(b.boolean(false)),
      badDivisor(overflow) {}

RangeEmitter::Range RangeEmitter::bound(ExprAttr expr) {
  Range range = boundWithoutNoting(expr);
  if (notesReach)
    noteReach(b, range.low, range.high);
  return range;
}

RangeEmitter::Range RangeEmitter::boundWithoutNoting(ExprAttr expr) {
  if (!statement || !statement->mentionsAxis(expr)) {
    Index value = evaluateExactly(expr);
    return {value, value};
  }
  std::optional<LinearForm> form = statement->linearize(expr);
  return form ? boundLinear(*form) : boundNonlinear(expr);
}

Index RangeEmitter::checked(CheckedKind kind, Index lhs, Index rhs) {
  SmallVector<Value, 2> results;
  b.createOrFold<CheckedOp>(results, b.getIndexType(), b.getI1Type(), kind, lhs, rhs);
  overflow = overflow | results[1];
  return b(results[0]);
}

Index RangeEmitter::evaluateExactly(ExprAttr expr) {
  if (expr.is(ExprKind::Operand) || expr.isPack())
    return b(sizes[expr.getPosition()]);
  if (std::optional<CheckedKind> kind = symbolizeCheckedKind(stringifyExprKind(expr.getKind()))) {
    Index lhs = evaluateExactly(expr[0]);
    return checked(*kind, lhs, evaluateExactly(expr[1]));
  }
  if (expr.is(ExprKind::Neg) || expr.is(ExprKind::Abs)) {
    Index value = evaluateExactly(expr[0]), negated = checked(CheckedKind::Sub, b.index(0), value);
    return expr.is(ExprKind::Abs) ? value.max(negated) : negated;
  }
  return applyOperator(b, expr, [&](ExprAttr operand) {
    Index value = evaluateExactly(operand);
    if (divides(expr) && operand == expr[1])
      badDivisor = badDivisor | (value < 1);
    return value;
  });
}

RangeEmitter::Range RangeEmitter::boundLinear(const LinearForm &form) {
  Index start = evaluateExactly(form.constant);
  Range range{start, start};
  for (auto [axis, coefficient] : form.coefficients) {
    Index last = evaluateExactly(statement->getExtent(axis)) - 1;
    Index reach = checked(CheckedKind::Mul, evaluateExactly(coefficient), last);
    bool rises = coefficient.is(ExprKind::Constant) && coefficient.getValue() >= 0;
    if (!rises)
      range.low = checked(CheckedKind::Add, range.low, reach.min(0));
    range.high = checked(CheckedKind::Add, range.high, rises ? reach : reach.max(0));
  }
  return range;
}

RangeEmitter::Range RangeEmitter::boundNonlinear(ExprAttr expr) {
  Range x = bound(expr[0]);
  if (expr.is(ExprKind::Neg) || expr.is(ExprKind::Abs)) {
    Range negated{checked(CheckedKind::Sub, b.index(0), x.high),
                  checked(CheckedKind::Sub, b.index(0), x.low)};
    if (expr.is(ExprKind::Neg))
      return negated;
    return {x.low.max(negated.low).max(0), x.high.max(negated.high)};
  }
  for (ExprAttr operand : expr.getOperands().drop_front()) {
    Range y = bound(operand);
    if (divides(expr))
      badDivisor = badDivisor | (y.low < 1);
    if (expr.is(ExprKind::Add)) {
      x = {checked(CheckedKind::Add, x.low, y.low), checked(CheckedKind::Add, x.high, y.high)};
    } else if (expr.is(ExprKind::Sub)) {
      x = {checked(CheckedKind::Sub, x.low, y.high), checked(CheckedKind::Sub, x.high, y.low)};
    } else if (expr.is(ExprKind::Mod)) {
      Index unchanged = (x.low >= 0) & (x.high < y.low);
      x = {unchanged.select(x.low, 0), unchanged.select(x.high, y.high - 1)};
    } else {
      // The other operators are monotonic in each operand, so their extremes are at the corners.
      SmallVector<Index, 4> corners;
      for (Index lhs : {x.low, x.high})
        for (Index rhs : {y.low, y.high})
          corners.push_back(expr.is(ExprKind::Mul) ? checked(CheckedKind::Mul, lhs, rhs)
                                                   : applyBinary(expr.getKind(), lhs, rhs));
      x = {corners[0], corners[0]};
      for (Index corner : llvm::drop_begin(corners))
        x = {x.low.min(corner), x.high.max(corner)};
    }
  }
  return x;
}

void RangeEmitter::refuseOverflow(const Twine &subject, uint64_t blamed) {
  refuseIf(b, overflow, Refusal::Overflow, subject + " overflows", {}, blamed);
  overflow = b.boolean(false);
}

void RangeEmitter::refuseBadDivisor(const Twine &subject, uint64_t blamed) {
  refuseIf(b, badDivisor, Refusal::Value, subject + " divides by a number that is not positive", {},
           blamed);
  badDivisor = b.boolean(false);
}

} // namespace opsmith
