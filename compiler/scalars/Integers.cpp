#include "compiler/scalars/Integers.h"
#include "compiler/scalars/RarePaths.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith {

static int64_t widthOf(Value integer) { return integer.getType().getIntOrFloatBitWidth(); }

Division emitTruncatedDivision(IndexBuilder &b, Index x, Index y, bool isSigned) {
  // A CPU traps on these divisors. For both, the quotient is x * y and the remainder is 0.
  Index traps = isSigned ? (y + 1).unsignedLess(2) : y == 0;
  Index safe = traps.select(b.integer(Value(y).getType(), 1), y);
  Index quotient = isSigned ? b(b.createOrFold<arith::DivSIOp>(x, safe)) : x.unsignedDiv(safe);
  return {traps.select(x * y, quotient), x - quotient * safe};
}

Division emitFlooredDivision(IndexBuilder &b, Index x, Index y, bool isSigned) {
  auto [quotient, remainder] = emitTruncatedDivision(b, x, y, isSigned);
  if (!isSigned)
    return {quotient, remainder};
  Index roundedUp = (remainder != 0) & ((remainder ^ y) < 0);
  return {roundedUp.select(quotient - 1, quotient), roundedUp.select(remainder + y, remainder)};
}

Index emitShiftLeft(Index x, Index count) {
  return count.unsignedLess(widthOf(x)).select(x << count, 0);
}

Index emitShiftRight(IndexBuilder &b, Index x, Index count, bool isSigned) {
  if (isSigned)
    return b(arith::ShRSIOp::create(b, x, count.unsignedMin(widthOf(x) - 1)));
  return count.unsignedLess(widthOf(x)).select(x >> count, 0);
}

Index emitIntegerPow(IndexBuilder &b, Index x, Index y, bool isSigned) {
  Index one = b.integer(Value(x).getType(), 1);
  if (APInt exponent;
      matchPattern(Value(y), m_ConstantInt(&exponent)) && !(isSigned && exponent.isNegative()))
    return multiplyOut(x, one, exponent.getZExtValue());
  Index isInverse = isSigned ? y < 0 : b.boolean(false);
  Values operands{x, isInverse.select(y & 1, y)};
  Index power = b(DeferredOp::create(b, Value(x).getType(), "pow", operands));
  // Only 1 and -1 have a whole inverse, which is the number itself.
  return ((!isInverse) | (x.abs() == one)).select(power, 0);
}

Index emitPowLoop(IndexBuilder &b, Index x, Index y) {
  enum { Product, Square, Exponent };
  Values last = repeatWhile(
      b, Values{b.integer(Value(x).getType(), 1), x, y},
      [&](ValueRange state) { return b(state[Exponent]) != 0; },
      [&](ValueRange state) {
        Index product = b(state[Product]), square = b(state[Square]), exponent = b(state[Exponent]);
        return Values{((exponent & 1) == 0).select(product, product * square), square * square,
                      exponent >> 1};
      });
  return b(last[Product]);
}

} // namespace opsmith
