// pow(x, y) = exp(y * log |x|). In f32 the product may be 88, and then an error in its last place
// is one of 64 places in the result. So the logarithm and the product are held as sums of two
// floats. Until its last rounding the result is close enough that pow(10, 2) is exactly 100.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/Integers.h"
#include "compiler/scalars/PowersOfTwo.h"
#include "compiler/scalars/RarePaths.h"
#include "dialects/source/ScalarFunctions.h"
#include <numbers>

using namespace mlir;

namespace opsmith {
namespace {

/// The number `high + low`, which has more digits than a float.
struct Extended {
  Float high, low;
};

} // namespace

static Extended exactSum(Float greater, Float lesser) {
  Float sum = greater + lesser;
  return {sum, (greater - sum) + lesser};
}

static Extended exactProduct(Float x, Float y, Instructions has) {
  Float product = x * y;
  return {product, residual(x, y, -product, has)};
}

/// With t = 2f / (2 + f), log(1 + f) = t + t^3 / 12 + t^5 / 80 + ... The first two terms need the
/// extra digits.
static Extended extendedLog(Float x, Instructions has) {
  auto [e, f] = decompose(x);
  Float inverse = 1 / fma(f, 0.5, 1), t = f * inverse;
  Float tLow = residual(t, f * -0.5, f - t, has) * inverse;

  Extended square = exactProduct(t, t, has), cube = exactProduct(t, square.high, has);
  auto [twelfth, twelfthLow] = x.split(1.0L / 12);
  Extended second = exactProduct(cube.high, x.like(twelfth), has);
  Float low = fma(fma(t, square.low, cube.low), twelfth, second.low);
  // What t lacks counts with the derivative of the series.
  low = fma(tLow, square.high.polynomial({1, 1.0 / 4, 1.0 / 16}), low);
  low = fma(cube.high, fma(square.high, square.high.polynomial(fitted::log), twelfthLow), low);

  auto [ln2High, ln2Low] = splitLn2(x);
  Extended one = exactSum(e * ln2High, t), two = exactSum(one.high, second.high);
  return exactSum(two.high, fma(e, ln2Low, one.low + two.low) + low);
}

static Float extendedExp(Extended x) {
  auto [ln2High, ln2Low] = splitLn2(x.high);
  Float high = clampForExp(x.high), low = select(high == x.high, x.low, 0);
  auto power = PowerOfTwo::nearest(high, std::numbers::log2e);
  Float rHigh = fma(power.n, -ln2High, high), rLow = fma(power.n, -ln2Low, low), r = rHigh + rLow;
  Extended linear = exactSum(r.like(1), rHigh);
  return power.times(linear.high + fma(r * r, r.polynomial(fitted::exp), linear.low + rLow));
}

/// C's rules for any x and y, given |x|^y for finite operands and an x that is not 0.
static Float applySpecialCases(Float x, Float y, Float power, Instructions has) {
  Float magnitude = x.abs();
  Float limit = select((magnitude > 1) == (y > 0), x.like(infinity), 0);
  Float result = select((x == 0) | x.isInfinite() | y.isInfinite(), limit, power);
  result = select(magnitude == 1, 1, result);

  Index isWhole = emitTrunc(y, has) == y, isOdd = isWhole & (emitTrunc(y * 0.5, has) != y * 0.5);
  result = select(isOdd, result.withSignOf(x), result);
  Index hasNoRoot = (x < 0) & (x > -infinity) & !isWhole;
  result = select(hasNoRoot | x.isNan() | y.isNan(), notANumber, result);
  return select((x == 1) | (y == 0), 1, result);
}

Float emitPow(Float x, Float y, Instructions has) {
  Extended log = extendedLog(x.abs(), has), product = exactProduct(y, log.high, has);
  Float power = extendedExp({product.high, fma(y, log.low, product.low)});
  // One comparison of the sum finds an infinity or a NaN in either operand.
  Index isUsual = (x > 0) & (x + y.abs() < std::ldexp(1.0, x.bias()));
  return rarely(!isUsual, power, [&] { return applySpecialCases(x, y, power, has); });
}

std::optional<Float> emitConstantPow(Float x, double exponent) {
  // Unlike `sqrt`, `pow` takes -0 to 0 and -inf to inf.
  if (exponent == 0.5)
    return select(x == -infinity, infinity, x.sqrt().abs());
  if (!isSmallExponent(exponent))
    return std::nullopt;
  return multiplyOut(exponent < 0 ? 1 / x : x, x.like(1),
                     static_cast<uint64_t>(std::abs(exponent)));
}

} // namespace opsmith
