#include "dialects/analysis/Bounds.h"
#include "dialects/source/Syntax.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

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

Index applyOperator(IndexBuilder &builder, const Expr &expr,
                    function_ref<Index(const Expr &)> evaluate) {
  if (expr.is(ExprKind::Constant))
    return builder.index(expr.getNumber());
  Index result = evaluate(expr[0]);
  if (expr.is(ExprKind::Abs))
    return result.abs();
  if (expr.is(ExprKind::Neg))
    return result * -1;
  if (expr.is(ExprKind::Not))
    return !result;
  for (const Expr &operand : expr.getOperands().drop_front())
    result = applyBinary(expr.getKind(), result, evaluate(operand));
  return result;
}

Index emitExpr(IndexBuilder &builder, const Expr &expr) {
  if (!expr)
    return builder.boolean(true);
  if (Value leaf = expr.getValue())
    return builder(leaf);
  return applyOperator(builder, expr, [&](const Expr &part) { return emitExpr(builder, part); });
}

std::string citeLine(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  return llvm::formatv("{{^} ({0}:{1})",
                       escapeMessage(llvm::sys::path::filename(place.getFilename())),
                       place.getLine());
}

void refuseIf(IndexBuilder &builder, Value condition, Refusal reason, const Twine &message,
              ArrayRef<Value> values, uint64_t blamed) {
  if (matchPattern(condition, m_Zero()))
    return;
  SmallVector<int32_t> parameters;
  for (; blamed; blamed &= blamed - 1)
    parameters.push_back(llvm::countr_zero(blamed));
  RefuseIfOp::create(builder, condition, reason, message.str(), values, parameters);
}

Bounds::Bounds(IndexBuilder &builder, Operation *root)
    : b(builder), variables(root), overflow(b.boolean(false)), badDivisor(overflow) {}

Bounds::Interval Bounds::bound(const Expr &expr) {
  std::optional<LinearForm> form = variables.linearize(expr);
  ++depth;
  Interval interval = form ? boundLinear(*form) : boundNonlinear(expr);
  if (--depth == 0)
    ranges.clear();
  if (observe)
    observe(interval);
  return interval;
}

void Bounds::boundParts(const Expr &expr) {
  if (expr.isIndex() && !variables.hasLoaded(expr)) {
    bound(expr);
    return;
  }
  if (divides(expr) && !variables.hasLoaded(expr[1]))
    bound(Expr::node(expr.getKind(), {0, expr[1]}));
  if (std::optional<Guard> guard = variables.asGuard(expr))
    for (const Expr &part : {guard->moving, guard->low, guard->high})
      if (!part.isConstant(INT64_MIN) && !part.isConstant(INT64_MAX))
        bound(part);
  for (const Expr &operand : expr.getOperands())
    boundParts(operand);
}

Index Bounds::checked(CheckedKind kind, Index lhs, Index rhs) {
  SmallVector<Value, 2> results;
  b.createOrFold<CheckedOp>(results, b.getIndexType(), b.getI1Type(), kind, lhs, rhs);
  overflow = overflow | results[1];
  return b(results[0]);
}

Index Bounds::evaluateExactly(const Expr &expr) {
  if (Value leaf = expr.getValue())
    return b(standIns.lookupOrDefault(leaf));
  if (std::optional<CheckedKind> kind = symbolizeCheckedKind(stringifyExprKind(expr.getKind()))) {
    Index lhs = evaluateExactly(expr[0]);
    return checked(*kind, lhs, evaluateExactly(expr[1]));
  }
  if (expr.is(ExprKind::Neg) || expr.is(ExprKind::Abs)) {
    Index value = evaluateExactly(expr[0]), negated = checked(CheckedKind::Sub, b.index(0), value);
    return expr.is(ExprKind::Abs) ? value.max(negated) : negated;
  }
  return applyOperator(b, expr, [&](const Expr &operand) {
    Index value = evaluateExactly(operand);
    if (divides(expr) && operand == expr[1])
      badDivisor = badDivisor | (value < 1);
    return value;
  });
}

Bounds::Interval Bounds::boundRange(Value axis) {
  if (std::optional<Interval> known = ranges.lookup(axis))
    return *known;
  AxisRange range = rangeOf(axis);
  Index start = range.low.isConstant(0) ? b.index(0) : bound(range.low).low;
  Index end = variables.occurIn(range.high) ? bound(range.high).high : evaluateExactly(range.high);
  return ranges[axis].emplace(Interval{start, end});
}

Bounds::Interval Bounds::boundLinear(const LinearForm &form) {
  Index start = evaluateExactly(form.constant);
  Interval sum{start, start};
  for (const auto &[axis, coefficient] : form.coefficients) {
    Index factor = evaluateExactly(coefficient), atFirst = b.index(0);
    auto [start, end] = boundRange(axis);
    if (!rangeOf(axis).low.isConstant(0))
      atFirst = checked(CheckedKind::Mul, factor, start);
    Index atLast = checked(CheckedKind::Mul, factor, end - 1);
    bool rises = coefficient.is(ExprKind::Constant) && coefficient.getNumber() >= 0;
    sum.low = checked(CheckedKind::Add, sum.low, rises ? atFirst : atLast.min(atFirst));
    sum.high = checked(CheckedKind::Add, sum.high, rises ? atLast : atLast.max(atFirst));
  }
  return sum;
}

Bounds::Interval Bounds::boundNonlinear(const Expr &expr) {
  Interval x = bound(expr[0]);
  if (expr.is(ExprKind::Neg) || expr.is(ExprKind::Abs)) {
    Interval negated{checked(CheckedKind::Sub, b.index(0), x.high),
                     checked(CheckedKind::Sub, b.index(0), x.low)};
    if (expr.is(ExprKind::Neg))
      return negated;
    return {x.low.max(negated.low).max(0), x.high.max(negated.high)};
  }
  for (const Expr &operand : expr.getOperands().drop_front()) {
    Interval y = bound(operand);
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

Index Bounds::takeFaults() {
  Index any = overflow | badDivisor;
  overflow = badDivisor = b.boolean(false);
  return any;
}

void Bounds::refuseOverflow(const Twine &subject, uint64_t blamed) {
  refuseIf(b, overflow, Refusal::Overflow, subject + " overflows", {}, blamed);
  overflow = b.boolean(false);
}

void Bounds::refuseBadDivisor(const Twine &subject, uint64_t blamed) {
  refuseIf(b, badDivisor, Refusal::Value, subject + " divides by a number that is not positive", {},
           blamed);
  badDivisor = b.boolean(false);
}

} // namespace opsmith
