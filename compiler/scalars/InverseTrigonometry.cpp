// `asin`, `acos`, `atan` and `atan2`. Each finds a small angle with a polynomial, and mirrors it.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

constexpr long double halfTurn = std::numbers::pi_v<long double>;

/// `constant - angle`, with the digits of the constant that a float lacks.
static Float mirror(long double constant, Float angle) {
  auto [high, low] = angle.split(constant);
  return (high - angle) + low;
}

/// Returns asin |x| if |x| is at most 1/2. Above that `asin` is too steep for a polynomial, so it
/// returns half of acos |x|, which is asin(sqrt((1 - |x|) / 2)).
static Float smallArcsine(Float magnitude, Index isSteep) {
  Float square = select(isSteep, fma(magnitude, -0.5, 0.5), magnitude * magnitude);
  Float sine = select(isSteep, square.sqrt(), magnitude);
  return fma(sine, square * square.polynomial(fitted::asin), sine);
}

Float emitAsin(Float x) {
  Index isSteep = x.abs() > 0.5;
  Float angle = smallArcsine(x.abs(), isSteep);
  return select(isSteep, mirror(halfTurn / 2, angle + angle), angle).withSignOf(x);
}

Float emitAcos(Float x) {
  Index isSteep = x.abs() > 0.5;
  Float angle = smallArcsine(x.abs(), isSteep), twice = angle + angle;
  Float steep = select(x < 0, mirror(halfTurn, twice), twice);
  return select(isSteep, steep, mirror(halfTurn / 2, angle.withSignOf(x)));
}

/// The angle of a line with this slope, which is at most 1. A steep line has the inverse slope.
static Float angleOfSlope(Float slope, Index isSteep) {
  Float angle = slope.oddPolynomial(fitted::atan);
  return select(isSteep, mirror(halfTurn / 2, angle), angle);
}

Float emitAtan(Float x) {
  Float magnitude = x.abs();
  Index isSteep = magnitude > 1;
  return angleOfSlope(select(isSteep, 1 / magnitude, magnitude), isSteep).withSignOf(x);
}

Float emitAtan2(Float y, Float x) {
  Float across = x.abs(), up = y.abs();
  Index isSteep = up > across;
  Float lesser = select(isSteep, across, up), greater = select(isSteep, up, across);
  // The quotient of two zeros or two infinities would be NaN.
  Float slope = select(up == across, select(up == 0, up, 1), lesser / greater);
  Float angle = angleOfSlope(slope, isSteep);
  return select(x.bits() < 0, mirror(halfTurn, angle), angle).withSignOf(y);
}

} // namespace opsmith
