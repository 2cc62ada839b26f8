// First the signs are taken out: the equation is negated if a < 0, and then y is counted from its
// far end if b < 0. So take a, b >= 0.
//
// With b = 1, as for a window of stride 1, every x has its y = r - a * x. That is in range for an
// interval of x, from ceil((r - b * (m - 1)) / a) to floor(r / a), and the solutions are just
// those.
//
// In general b must also divide r - a * x. With g = gcd(a, b), that needs g to divide r, and then
// holds for every (b / g)-th x. The first such x is found with the inverse of a / g modulo b / g.
// So no iteration is spent on an x that fails, however large the stride or the dilation.
//
// A coefficient of 0 needs no case of its own once it is replaced by 1 as a divisor, except that
// a = 0 leaves x unbounded, and b = 0 leaves y free.
#include "compiler/loops/LinearEquation.h"

using namespace mlir;

namespace opsmith {

LinearEquation::LinearEquation(IndexBuilder &host, Value isUsed, Term x, Term y) {
  // An unknown with one value may have any coefficient, however large.
  auto coefficientOf = [&](Term term) {
    return ((host(term.extent) > 1) & isUsed).select(term.coefficient, 0);
  };
  Value minusOne = host.index(-1);
  Index signedA = coefficientOf(x), signedB = coefficientOf(y), lastY = host(y.extent) - 1;
  sign = (signedA < 0).select(minusOne, 1);
  a = signedA * sign;
  Index isReversed = signedB * sign < 0, b = signedB.abs();
  aOrOne = host(a).max(1);
  bOrOne = b.max(1);
  lastX = host(x.extent) - 1;
  ySpan = b * lastY;
  shift = isReversed.select(ySpan, 0);
  greatest = host(a) * lastX + ySpan;
  yOrigin = isReversed.select(lastY, 0);
  ySign = isReversed.select(minusOne, 1);
  repeats = (b == 0).select(y.extent, 1);

  if (matchPattern(a, m_Zero())) {
    divisor = bOrOne;
    period = host.index(1);
    inverse = yStep = host.index(0);
    return;
  }
  divisor = host(host.runtime("gcd", {a, b}, host.getIndexType())).max(1);
  period = b.unsignedDiv(divisor).max(1);
  Index reducedA = host(a).unsignedDiv(divisor);
  inverse = host.runtime("inverse", {reducedA, period}, host.getIndexType());
  yStep = reducedA * ySign * minusOne;
}

// Where there is no solution the values on the way are meaningless, but nothing traps.
LinearEquation::Solutions LinearEquation::solve(IndexBuilder &b, Value given) const {
  Index r = b(given) * sign + shift, excess = r - ySpan;
  Index exists = b(WithinOp::create(b, r, b.index(0), greatest));
  Index low = b.index(0), high = b(lastX);
  if (!matchPattern(a, m_Zero())) {
    low = (excess > 0).select((excess - 1).unsignedDiv(aOrOne) + 1, 0);
    Index bounded = r.unsignedDiv(aOrOne).min(lastX);
    high = (b(a) == 0).select(lastX, bounded);
  }

  Index rest = r - low * a, multiple = rest.unsignedDiv(divisor);
  Index skipped = (multiple.unsignedRem(period) * inverse).unsignedRem(period);
  Index room = high - low - skipped;
  exists = exists & (low <= high);
  exists = exists & (multiple * divisor == rest);
  exists = exists & (room >= 0);
  Index x = low + skipped, y = (r - x * a).unsignedDiv(bOrOne) * ySign + yOrigin;
  return {exists.select(room.unsignedDiv(period) + 1, 0), x, period, y, yStep};
}

} // namespace opsmith
