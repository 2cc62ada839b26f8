// `sin`, `cos` and `tan`. Each writes |x| as n quarter turns and a rest r of at most about pi / 4.
// The last two bits of n then choose among sin(r), cos(r) and their negatives. All three emit the
// same ops up to that choice, so the sine and the cosine of one angle cost little more than one.
//
// r may be tiny beside x, so n * pi / 2 must be subtracted with many more digits than a float has.
// Up to about a million, a few multiply-adds do that. A greater angle takes a rare path.
#include "compiler/scalars/Coefficients.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/HugeAngles.h"
#include "compiler/scalars/RarePaths.h"
#include <numbers>

using namespace mlir;

namespace opsmith {

static ReducedAngle subtractQuarterTurns(Float x, ArrayRef<double> partsOfHalfPi) {
  Whole turns = roundProduct(x, 2 / std::numbers::pi);
  for (double part : partsOfHalfPi)
    x = fma(turns.value, -part, x);
  return {x, turns.bits};
}

static ReducedAngle reduceUsualAngle(Float x, Instructions has) {
  if (has.fuses)
    return subtractQuarterTurns(x, x.choose(fitted::halfPi));
  if (!x.isF32())
    return subtractQuarterTurns(x, fitted::shortHalfPi.f64);
  // An f32 has no room for an exact product with 20 bits of n.
  IndexBuilder &b = x.builder();
  Float wide(b, arith::ExtFOp::create(b, x.shaped(b.getF64Type()), Value(x)));
  auto [rest, turns] = subtractQuarterTurns(wide, fitted::shortHalfPi.f32);
  return {Float(b, arith::TruncFOp::create(b, Value(x).getType(), rest)),
          turns.to(x.shaped(b.getI32Type()))};
}

/// Reduces |x|.
static ReducedAngle reduceAngle(Float x, Instructions has) {
  double limit = has.fuses && !x.isF32() ? 0x1p40 : 0x1p20;
  Float magnitude = x.abs();
  ReducedAngle usual = reduceUsualAngle(magnitude, has);
  Values both = rarelyByLane(
      magnitude, [&](Float each) { return each > limit; }, Values{usual.rest, usual.quarterTurns},
      [](Float huge) {
        ReducedAngle reduced = reduceHugeAngle(huge);
        return Values{reduced.rest, reduced.quarterTurns};
      });
  return {Float(x.builder(), both[0]), Index(x.builder(), both[1])};
}

static std::pair<Float, Float> sinAndCos(Float rest) {
  Float square = rest * rest;
  return {rest.oddPolynomial(fitted::sin), fma(square, square.polynomial(fitted::cos), 1)};
}

Float emitSin(Float x, Instructions has) {
  auto [rest, turns] = reduceAngle(x, has);
  auto [sin, cos] = sinAndCos(rest);
  return select((turns & 1) == 0, sin, cos).flipSign(turns << (x.width() - 2) ^ x.bits());
}

Float emitCos(Float x, Instructions has) {
  auto [rest, turns] = reduceAngle(x, has);
  auto [sin, cos] = sinAndCos(rest);
  return select((turns & 1) == 0, cos, sin).flipSign((turns + 1) << (x.width() - 2));
}

Float emitTan(Float x, Instructions has) {
  auto [rest, turns] = reduceAngle(x, has);
  auto [sin, cos] = sinAndCos(rest);
  Index isEven = (turns & 1) == 0;
  Float above = select(isEven, sin, cos), below = select(isEven, cos, sin);
  return (above / below).flipSign(turns << (x.width() - 1) ^ x.bits());
}

} // namespace opsmith
