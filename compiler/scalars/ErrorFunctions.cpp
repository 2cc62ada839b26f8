// `erf` and `erfc`. Coefficients.h has the formula of each polynomial.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/PowersOfTwo.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

// From 1 on, the result is 1 less a positive number, so it cannot pass 1.
Float emitErf(Float x) {
  Float magnitude = x.abs().atMost(x.isF32() ? 4 : 6);
  Float near = fma(magnitude, (x * x).polynomial(fitted::erfNear), magnitude);
  Float exponent = (magnitude - 1).polynomial(fitted::erfFar);
  auto [n, field] = roundProduct(exponent, 1, x.bias());
  Float r = exponent - n, power = x.fromBits(field << x.fractionBits());
  Float far = fma(fma(r, r.polynomial(fitted::exp2), 1), -power, 1);
  return select(magnitude < 1, near, far).withSignOf(x);
}

/// exp(-x^2) * factor. Rounding the square would cost up to x^2 / 2 units of the last place, so
/// what it loses is put back.
static Float timesGaussian(Float factor, Float x, Instructions has) {
  // The power of two is raised by so many bits, so that it is not subnormal.
  constexpr int headroom = 64;
  auto [ln2High, ln2Low] = splitLn2(x);
  Float square = x * x, lost = residual(x, x, -square, has);
  auto [n, field] = roundProduct(square, -std::numbers::log2e, x.bias() + headroom);
  Float r = fma(n, -ln2High, -square) + fma(n, -ln2Low, -lost);
  Float expm1 = fma(r * r, r.polynomial(fitted::exp), r);
  Float scaled = factor * x.fromBits(field << x.fractionBits());
  return fma(scaled, expm1, scaled) * std::ldexp(1.0, -headroom);
}

Float emitErfc(Float x, Instructions has) {
  // Beyond this, the result rounds to 0.
  Float magnitude = x.abs().atMost(x.isF32() ? 10.1 : 27.3);
  Float inverse = 1 / (magnitude + 2), u = magnitude * inverse;
  Float factor = fma(u, fma(magnitude, inverse, -0.5).longPolynomial(fitted::erfc), 2) * inverse;
  Float tail = timesGaussian(factor, magnitude, has);
  return select(x < 0, 2 - tail, tail);
}

} // namespace opsmith
