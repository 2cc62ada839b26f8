// Functions of integers that `arith` lacks, or leaves undefined for some operands. None traps.
#ifndef OPSMITH_COMPILER_SCALARS_INTEGERS_H
#define OPSMITH_COMPILER_SCALARS_INTEGERS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

struct Division {
  Index quotient, remainder;
};

/// Rounds the quotient towards zero, as C does. Dividing by 0 gives two zeros, and the least signed
/// integer divided by -1 wraps.
Division emitTruncatedDivision(IndexBuilder &builder, Index x, Index y, bool isSigned);
/// The same, but it rounds the quotient down, as Python does.
Division emitFlooredDivision(IndexBuilder &builder, Index x, Index y, bool isSigned);

/// A negative count is taken for a huge one.
Index emitShiftLeft(Index x, Index count);
Index emitShiftRight(IndexBuilder &builder, Index x, Index count, bool isSigned);

/// The power wraps. A negative exponent gives the true power, rounded towards zero.
Index emitIntegerPow(IndexBuilder &builder, Index x, Index y, bool isSigned);
/// The loop that `emitIntegerPow` defers. The exponent is unsigned.
Index emitPowLoop(IndexBuilder &builder, Index x, Index y);

/// A constant power of an `Index` or a `Float`, by squaring: x^5 is (x^2)^2 * x.
template <typename Number>
Number multiplyOut(Number x, Number one, uint64_t exponent) {
  if (exponent <= 1)
    return exponent ? x : one;
  Number root = multiplyOut(x, one, exponent / 2), square = root * root;
  return exponent % 2 ? square * x : square;
}

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_INTEGERS_H
