// `fmod`, `mod` and `floordiv` of floats.
//
// The remainder of two floats is itself a float, so `x - trunc(x / y) * y` is exact if neither the
// quotient nor the product loses digits. That serves usual operands. A huge quotient takes a rare
// path, which is long division: it takes out y times ever smaller powers of two.
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/RarePaths.h"

using namespace mlir;

namespace opsmith {

/// The bits that a quotient may have in one step. Without a fused multiply-add, its product with
/// half of the divisor's digits must be exact.
static int quotientBits(Float x, Instructions has) {
  return has.fuses ? x.fractionBits() : x.fractionBits() / 2 - 1;
}

/// The remainder of two numbers that are not negative, if their quotient is short enough.
static Float shortRemainder(Float x, Float y, Instructions has) {
  Float negated = -emitTrunc(x / y, has), rest = x;
  if (has.fuses) {
    rest = fma(negated, y, x);
  } else {
    auto [high, low] = splitDigits(y);
    rest = fma(negated, low, fma(negated, high, x));
  }
  // The division may have rounded up to the next whole number.
  return select(x < y, x, select(rest < 0, rest + y, rest));
}

/// The greatest power of two that is at most x, or 0 if x is subnormal.
static Float leadingPower(Float x) { return x.fromBits(x.bits() & x.like(infinity).bits()); }

static Float longRemainder(Float x, Float y, Instructions has) {
  IndexBuilder &b = x.builder();
  Float normal = select(y < y.leastNormal(), y * std::ldexp(1.0, y.fractionBits()), y);
  Float digits = normal / leadingPower(normal) * std::ldexp(1.0, 1 - quotientBits(x, has));
  // NaN ends the loop at once.
  Float start = select((x == infinity) | (y == 0), notANumber, x);
  Values last = repeatWhile(
      b, Value(start), [&](ValueRange rest) { return Float(b, rest[0]) >= y; },
      [&](ValueRange state) {
        Float rest(b, state[0]);
        return Values{shortRemainder(rest, (digits * leadingPower(rest)).atLeast(y), has)};
      });
  return {b, last[0]};
}

Float emitFmod(Float x, Float y, Instructions has) {
  Float dividend = x.abs(), divisor = y.abs();
  Float usual = shortRemainder(dividend, divisor, has);
  Index isLong = dividend / divisor >= std::ldexp(1.0, quotientBits(x, has));
  return rarely(isLong, usual, [&] { return longRemainder(dividend, divisor, has); }).withSignOf(x);
}

/// Whether rounding the quotient down differs from rounding it towards zero, which left this rest.
static Index roundsDown(Float rest, Float y) { return (rest != 0) & ((rest < 0) != (y < 0)); }

Float emitMod(Float x, Float y, Instructions has) {
  Float rest = emitFmod(x, y, has);
  return select(roundsDown(rest, y), rest + y, rest).abs().withSignOf(y);
}

// `floor(x / y)` would not agree with `mod`: 1 / 0.1 rounds to 10, though 0.1 fits only 9 times.
Float emitFloorDiv(Float x, Float y, Instructions has) {
  Float rest = emitFmod(x, y, has), quotient = (x - rest) / y;
  quotient = select(roundsDown(rest, y), quotient - 1, quotient);
  // The quotient is whole but for its rounding errors. As in NumPy, a tie goes down.
  Float below = emitFloor(quotient, has);
  Float whole = select(quotient - below > 0.5, below + 1, below);
  return select(y == 0, x / y, whole.abs().flipSign(x.bits() ^ y.bits()));
}

} // namespace opsmith
