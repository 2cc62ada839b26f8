#include "compiler/loops/Hulls.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {

static Hull hullOfLeaf(Value leaf, const Variables &variables) {
  if (isAxis(leaf)) {
    AxisRange range = rangeOf(leaf);
    Expr end = hullOf(extentOf(range.high), variables).high;
    return {hullOf(range.low, variables).low, end ? end - 1 : Expr()};
  }
  // An index that is cast from a `ui8` or a `ui16` is bounded by that dtype, if each cast between
  // the two keeps the value.
  unsigned width = 64;
  while (auto conversion = leaf.getDefiningOp<CastOp>()) {
    auto from = dyn_cast<IntegerType>((leaf = conversion.getInput()).getType());
    if (!from || from.getWidth() > width || (from.isUnsigned() && from.getWidth() == width))
      break;
    width = from.getWidth();
    if (from.isUnsigned() && width <= 16)
      return {0, llvm::maxUIntN(width)};
  }
  return {};
}

/// Applies an operator to two ends. If one is not known, so is the result, unless the other end
/// `isEnough` by itself.
static Expr join(ExprKind kind, const Expr &first, const Expr &second, bool isEnough = false) {
  if (first && second)
    return foldConstants(Expr::node(kind, {first, second}));
  return !isEnough ? Expr() : first ? first : second;
}

static Hull joinHulls(ExprKind kind, const Hull &x, const Hull &y) {
  bool isFixed = y.low && y.low == y.high;
  std::optional<int64_t> constant = isFixed ? constantOf(y.low) : std::nullopt;
  // Arithmetic on an index that is not bounded on both sides may wrap.
  bool isBounded = x.low && x.high && y.low && y.high;
  if (kind == ExprKind::Min || kind == ExprKind::Max)
    return {join(kind, x.low, y.low, kind == ExprKind::Max),
            join(kind, x.high, y.high, kind == ExprKind::Min)};
  if (kind == ExprKind::Mod && isFixed)
    return {0, y.low - 1};
  if (!isBounded)
    return {};
  if (kind == ExprKind::Add)
    return {x.low + y.low, x.high + y.high};
  if (kind == ExprKind::Sub)
    return {x.low - y.high, x.high - y.low};
  if (kind == ExprKind::Mul && !isFixed && x.low == x.high)
    return joinHulls(kind, y, x);
  if (!isFixed)
    return {};
  Expr first = join(kind, x.low, y.low), last = join(kind, x.high, y.low);
  if (kind != ExprKind::Mul || constant >= 0)
    return {first, last};
  return {join(ExprKind::Min, first, last), join(ExprKind::Max, first, last)};
}

Hull hullOf(const Expr &expr, const Variables &variables) {
  if (!variables.occurIn(expr))
    return {expr, expr};
  if (expr.is(ExprKind::Operand))
    return hullOfLeaf(expr.getValue(), variables);
  Hull hull = hullOf(expr[0], variables);
  if (expr.is(ExprKind::Neg))
    return joinHulls(ExprKind::Sub, {0, 0}, hull);
  if (expr.is(ExprKind::Abs))
    return {};
  for (const Expr &operand : expr.getOperands().drop_front())
    hull = joinHulls(expr.getKind(), hull, hullOf(operand, variables));
  return hull;
}

Expr withoutLoadedParts(const Expr &extent, const Variables &variables) {
  if (extent.getOperands().empty() || !variables.hasLoaded(extent))
    return extent;
  if (extent.is(ExprKind::Min) && !variables.hasLoaded(extent.getOperands().back()))
    return extent.getOperands().back();
  return Expr::node(extent.getKind(),
                    llvm::map_to_vector(extent.getOperands(), [&](const Expr &operand) {
                      return withoutLoadedParts(operand, variables);
                    }));
}

} // namespace opsmith
