// Each function works with the ratio of the lesser part to the greater, since the parts' squares
// would overflow or vanish over half the range of a float.
#include "compiler/scalars/Complex.h"
#include "compiler/scalars/Elementary.h"

using namespace mlir;

namespace opsmith {
namespace {

class Polar {
public:
  Polar(IndexBuilder &b, ValueRange z)
      : real(b, z[0]), imaginary(b, z[1]), isSteep(imaginary.abs() > real.abs()),
        greater(select(isSteep, imaginary, real)), lesser(select(isSteep, real, imaginary)),
        ratio(lesser / select(greater == 0, 1, greater)) {}

  Float magnitude() const { return orInfinity(greater.abs() * fma(ratio, ratio, 1).sqrt()); }

  Float logOfMagnitude() const {
    Float ofGreater = emitLog(greater.abs());
    return orInfinity(fma(emitLog1p(ratio * ratio), 0.5, ofGreater));
  }

  Float angle() const { return emitAtan2(imaginary, real); }

  /// Divides `x + iy` by this number.
  SmallVector<Value, 2> divide(Float x, Float y) const {
    Float scale = fma(lesser, ratio, greater);
    Float along = select(isSteep, y, x), across = select(isSteep, x, y);
    Float turned = across - along * ratio;
    return {fma(across, ratio, along) / scale, select(isSteep, -turned, turned) / scale};
  }

private:
  /// An infinite part outweighs a NaN.
  Float orInfinity(Float result) const {
    Index isInfinite = real.isInfinite();
    return select(isInfinite | imaginary.isInfinite(), infinity, result);
  }

  Float real, imaginary;
  Index isSteep;
  Float greater, lesser, ratio;
};

} // namespace

Value emitComplexAbs(IndexBuilder &b, ValueRange z) { return Polar(b, z).magnitude(); }

SmallVector<Value, 2> emitComplexDiv(IndexBuilder &b, ValueRange x, ValueRange y) {
  return Polar(b, y).divide(Float(b, x[0]), Float(b, x[1]));
}

SmallVector<Value, 2> emitComplexLog(IndexBuilder &b, ValueRange z) {
  Polar polar(b, z);
  return {polar.logOfMagnitude(), polar.angle()};
}

} // namespace opsmith
