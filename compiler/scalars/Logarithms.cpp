// `log`, and the functions that are made of it. With x = 2^e * (1 + f) and s = f / (2 + f),
// log(1 + f) = 2s + 2s^3/3 + 2s^5/5 + ..., and 2s = f - s * f. That leaves the exact f as the
// leading term.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/PowersOfTwo.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

/// Two factors whose product is log(1 + f) - f.
static std::pair<Float, Float> logTail(Float f) {
  SmallVector<double> terms;
  for (int term = 1; term <= (f.isF32() ? 4 : 10); ++term)
    terms.push_back(2.0 / (2 * term + 1));
  Float s = f / (f + 2), square = s * s;
  return {s, square * square.polynomial(terms) - f};
}

/// The logarithm of x to any base, given its value if x is positive and finite.
static Float withLogLimits(Float x, Float usual) {
  Float result = select(x == infinity, x, usual);
  result = select(x == 0, -infinity, result);
  return select(x.is(arith::CmpFPredicate::ULT, 0), notANumber, result);
}

/// log(x) + addend. The addend must be small beside the result.
static Float logPlus(Float x, std::optional<Float> addend) {
  auto [ln2High, ln2Low] = splitLn2(x);
  auto [e, f] = decompose(x);
  auto [s, tail] = logTail(f);
  Float low = e * ln2Low;
  Float rest = fma(s, tail, addend ? low + *addend : low);
  return withLogLimits(x, fma(e, ln2High, f + rest));
}

/// log(1 + f) * factor + addend.
static Float scaledLog1p(Float f, long double factor, std::optional<Float> addend) {
  auto [high, low] = f.split(factor);
  auto [s, tail] = logTail(f);
  return fma(f, high, fma(s * high, tail, addend ? fma(f, low, *addend) : f * low));
}

/// What 1 + x loses in rounding, times the derivative of the logarithm there.
static Float log1pCorrection(Float x, Float sum) { return (x - (sum - 1)) / sum; }

/// Above this, `x^2 + 1` rounds to `x^2`.
static double squareDwarfsOne(Float x) { return std::ldexp(1.0, x.fractionBits() / 2 + 2); }

Float emitLog(Float x) { return logPlus(x, std::nullopt); }

Float emitLog2(Float x) {
  auto [e, f] = decompose(x);
  return withLogLimits(x, e + scaledLog1p(f, std::numbers::log2e_v<long double>, std::nullopt));
}

Float emitLog10(Float x) {
  constexpr long double log10e = std::numbers::log10e_v<long double>;
  // log10(2) in two parts. The first is so short that its product with any exponent is exact.
  constexpr double high = 0x1.3442p-2;
  constexpr auto low = static_cast<double>(std::numbers::ln2_v<long double> * log10e - high);
  auto [e, f] = decompose(x);
  return withLogLimits(x, fma(e, high, scaledLog1p(f, log10e, e * low)));
}

Float emitLog1p(Float x) {
  Float sum = x + 1;
  return select(x == 0, x, logPlus(sum, log1pCorrection(x, sum)));
}

// log(x + sqrt(x^2 + 1)). For a huge x that is log(x) + ln 2, which cannot overflow.
Float emitAsinh(Float x) {
  Float magnitude = x.abs();
  Index isHuge = magnitude > squareDwarfsOne(x);
  Float sum = select(isHuge, magnitude, magnitude + fma(x, x, 1).sqrt());
  Float far = logPlus(sum, select(isHuge, x.like(std::numbers::ln2), 0));
  return select(magnitude < 0.75, magnitude.oddPolynomial(fitted::asinh), far).withSignOf(x);
}

// log(x + sqrt(x^2 - 1)), computed from x - 1, which is exact near 1.
Float emitAcosh(Float x) {
  Float above = x - 1, excess = above + fma(above, above, above + above).sqrt(), sum = excess + 1;
  Index isHuge = x > squareDwarfsOne(x);
  Float addend = select(isHuge, std::numbers::ln2, log1pCorrection(excess, sum));
  return select(x < 1, notANumber, logPlus(select(isHuge, x, sum), addend));
}

// log((1 + x) / (1 - x)) / 2.
Float emitAtanh(Float x) {
  Float magnitude = x.abs();
  return (emitLog1p((magnitude + magnitude) / (1 - magnitude)) * 0.5).withSignOf(x);
}

} // namespace opsmith
