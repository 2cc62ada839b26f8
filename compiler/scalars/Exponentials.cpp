// `exp`, and the functions that are made of it. With n the whole number nearest to x / ln 2,
// exp(x) = 2^n * exp(r), where r = x - n ln 2 is at most 0.35.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/PowersOfTwo.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

/// Above this, `exp(x) + 1` rounds to `exp(x)`, in f32 and in f64.
constexpr double dwarfsOne = 40;

/// Returns 2^(n + shift) and r.
static std::pair<PowerOfTwo, Float> reduceByLn2(Float x, int shift = 0) {
  auto [ln2High, ln2Low] = splitLn2(x);
  auto power = PowerOfTwo::nearest(x, std::numbers::log2e, shift);
  return {power, fma(power.n, -ln2Low, fma(power.n, -ln2High, x))};
}

/// The terms of the series of exp(r) from r^first on, divided by that power. With fewer leading
/// terms, the result is smaller, and needs one more at its end.
static Float expSeries(Float r, int first) {
  SmallVector<double> terms;
  double factorial = 1;
  for (int power = 1; power < first + (r.isF32() ? 7 : 13); ++power) {
    factorial *= power;
    if (power >= first)
      terms.push_back(1 / factorial);
  }
  return r.polynomial(terms);
}

/// exp(x) * 2^shift, which may be finite where exp(x) is not.
static Float shiftedExp(Float x, int shift) {
  auto [power, r] = reduceByLn2(clampForExp(x), shift);
  return power.times(fma(r, expSeries(r, 1), 1));
}

Float emitExp(Float x) { return shiftedExp(x, 0); }

Float emitExp2(Float x) {
  Float clamped = x.atMost(x.bias() + 2).atLeast(-x.bias() - x.fractionBits() - 2);
  auto power = PowerOfTwo::nearest(clamped, 1);
  Float r = clamped - power.n;
  return power.times(fma(r, r.polynomial(fitted::exp2), 1));
}

Float emitExpm1(Float x) {
  auto [power, r] = reduceByLn2(x.atMost(expOverflow(x)).atLeast(-dwarfsOne));
  Float small = fma(r * r, expSeries(r, 2), r), whole = power.first * power.second;
  Float large = power.times(small + 1);
  Float result = select(x > dwarfsOne, large, fma(whole, small, whole - 1));
  return select(x == 0, x, result);
}

Float emitSinh(Float x) {
  Float magnitude = x.abs(), half = shiftedExp(magnitude, -1);
  // Near 0, the two exponentials would cancel.
  Float near = magnitude.oddPolynomial(fitted::sinh);
  return select(magnitude < 1, near, half - 0.25 / half).withSignOf(x);
}

Float emitCosh(Float x) {
  Float half = shiftedExp(x.abs(), -1);
  return half + 0.25 / half;
}

Float emitTanh(Float x) {
  Float e = emitExpm1((x + x).abs().atMost(dwarfsOne));
  return (e / (e + 2)).withSignOf(x);
}

} // namespace opsmith
