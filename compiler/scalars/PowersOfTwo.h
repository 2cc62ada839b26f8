// Takes a power of two out of a float, or puts one in. That leaves `exp` and `log` an argument so
// small that a short polynomial is exact to the last bit.
#ifndef OPSMITH_COMPILER_SCALARS_POWERSOFTWO_H
#define OPSMITH_COMPILER_SCALARS_POWERSOFTWO_H

#include "compiler/scalars/Float.h"

namespace opsmith {

/// ln 2 in two parts. The first is so short that its product with any exponent is exact.
std::pair<double, double> splitLn2(Float like);

/// Below the first, `exp` is 0. Above the second, even half of it is infinite.
inline double expUnderflow(Float like) { return like.isF32() ? -110 : -750; }
inline double expOverflow(Float like) { return like.isF32() ? 90 : 711; }
inline Float clampForExp(Float x) { return x.atMost(expOverflow(x)).atLeast(expUnderflow(x)); }

/// 2^n, where n is `x * factor` rounded to a whole number, and `shift` is added afterwards. It is
/// held as two factors. So it may be beyond the range of a float, and a subnormal product rounds
/// only once.
struct PowerOfTwo {
  static PowerOfTwo nearest(Float x, double factor, int shift = 0);
  Float times(Float value) const { return value * first * second; }

  /// Without the shift.
  Float n;
  Float first, second;
};

/// A positive, finite number as `2^exponent * (1 + fraction)`, with `1 + fraction` between
/// 1 / sqrt(2) and sqrt(2).
struct Decomposed {
  Float exponent, fraction;
};
Decomposed decompose(Float x);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_POWERSOFTWO_H
