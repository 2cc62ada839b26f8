// Each function works with the ratio of the lesser part to the greater, since the parts' squares
// would overflow or vanish over half the range of a float.
#include "compiler/scalars/Complex.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/FloatBuilder.h"
#include <numbers>

using namespace mlir;
using arith::CmpFPredicate;

namespace opsmith {
namespace {

class Polar : FloatBuilder {
public:
  Polar(IndexBuilder &builder, ValueRange z)
      : FloatBuilder(builder, z[0].getType()), real(z[0]), imaginary(z[1]),
        isSteep(is(CmpFPredicate::OGT, abs(imaginary), abs(real))) {
    greater = isSteep.select(imaginary, real);
    lesser = isSteep.select(real, imaginary);
    ratio = div(lesser, is(CmpFPredicate::OEQ, greater, 0).select(number(1), greater));
  }

  Value magnitude() {
    return orInfinity(mul(abs(greater), math::SqrtOp::create(b, fma(ratio, ratio, number(1)))));
  }

  Value logOfMagnitude() {
    Value ofGreater = emitLog(b, abs(greater));
    return orInfinity(fma(emitLog1p(b, mul(ratio, ratio)), number(0.5), ofGreater));
  }

  /// Above tan(pi/8), atan(t) = pi/4 + atan((t - 1) / (t + 1)), so the series is always short.
  Value angle() {
    using std::numbers::pi;
    Value t =
        (is(CmpFPredicate::OEQ, abs(lesser), abs(greater)) & is(CmpFPredicate::ONE, lesser, 0))
            .select(number(1), abs(ratio));
    Index isWide = is(CmpFPredicate::OGT, t, std::numbers::sqrt2 - 1);
    Value u = isWide.select(div(sub(t, number(1)), add(t, number(1))), t), square = mul(u, u), sum;
    for (int term = type.isF32() ? 8 : 19; term > 0; --term)
      sum = horner(sum, square, (term % 2 ? -1.0 : 1.0) / (2 * term + 1));
    Value angle = add(fma(mul(u, square), sum, u), isWide.select(number(pi / 4), number(0)));
    angle = isSteep.select(sub(number(pi / 2), angle), angle);
    angle = (bitsOf(real) < 0).select(sub(number(pi), angle), angle);
    return withSign(angle, imaginary);
  }

  /// Divides x by this number.
  SmallVector<Value, 2> divide(ValueRange x) {
    Value scale = fma(lesser, ratio, greater);
    Value along = isSteep.select(x[1], x[0]), across = isSteep.select(x[0], x[1]);
    Value turned = sub(across, mul(along, ratio));
    Value signedTurned = isSteep.select(arith::NegFOp::create(b, turned), turned);
    return {div(fma(across, ratio, along), scale), div(signedTurned, scale)};
  }

private:
  /// An infinite part outweighs a NaN.
  Value orInfinity(Value result) {
    Index isInfinite = is(CmpFPredicate::OEQ, abs(real), infinity);
    return (isInfinite | is(CmpFPredicate::OEQ, abs(imaginary), infinity))
        .select(number(infinity), result);
  }

  Value real, imaginary;
  Index isSteep;
  Value greater, lesser, ratio;
};

} // namespace

Value emitComplexAbs(IndexBuilder &b, ValueRange z) { return Polar(b, z).magnitude(); }

SmallVector<Value, 2> emitComplexDiv(IndexBuilder &b, ValueRange x, ValueRange y) {
  return Polar(b, y).divide(x);
}

SmallVector<Value, 2> emitComplexLog(IndexBuilder &b, ValueRange z) {
  Polar polar(b, z);
  return {polar.logOfMagnitude(), polar.angle()};
}

} // namespace opsmith
