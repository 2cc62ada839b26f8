#include "compiler/scalars/PowersOfTwo.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

std::pair<double, double> splitLn2(Float like) {
  return like.isF32() ? std::pair(0x1.62e4p-1, 0x1.7f7d1cf79abcap-20)
                      : std::pair(0x1.62e42feep-1, 0x1.a39ef35793c76p-33);
}

PowerOfTwo PowerOfTwo::nearest(Float x, double factor, int shift) {
  // The integer is the sum of the two factors' exponent fields.
  auto [n, sum] = roundProduct(x, factor, 2 * x.bias() + shift);
  Index half = sum >> 1 << x.fractionBits();
  return {n, x.fromBits(half), x.fromBits((sum << x.fractionBits()) - half)};
}

Decomposed decompose(Float x) {
  IndexBuilder &b = x.builder();
  int boost = x.fractionBits() + 2;
  Index isSubnormal = x < x.leastNormal();
  Index bits = select(isSubnormal, x * std::ldexp(1.0, boost), x).bits();
  // The sum carries into the exponent if the fraction is sqrt(2) or more.
  Index lowest = x.like(std::numbers::sqrt2 / 2).bits();
  Index shifted = bits + (x.like(1).bits() - lowest);
  Float fraction = x.fromBits((shifted & ((int64_t{1} << x.fractionBits()) - 1)) + lowest) - 1;
  Index field = (shifted >> x.fractionBits()).to(x.shaped(b.getI32Type()));
  Float biased(b, arith::SIToFPOp::create(b, Value(x).getType(), field));
  return {biased - select(isSubnormal, x.like(x.bias() + boost), x.bias()), fraction};
}

} // namespace opsmith
