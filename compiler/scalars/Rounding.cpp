// Rounds floats to whole numbers. Where there is no instruction for it, LLVM would call libm.
#include "compiler/scalars/Elementary.h"

using namespace mlir;

namespace opsmith {

Float emitRound(Float x, Instructions has) {
  if (has.rounds)
    return x.apply<math::RoundEvenOp>();
  // From this number on, every float is whole. So adding it rounds a smaller one.
  double whole = std::ldexp(1.0, x.fractionBits());
  Float magnitude = x.abs();
  return select(magnitude < whole, magnitude + whole - whole, magnitude).withSignOf(x);
}

Float emitFloor(Float x, Instructions has) {
  if (has.rounds)
    return x.apply<math::FloorOp>();
  Float nearest = emitRound(x, has);
  return select(nearest > x, nearest - 1, nearest);
}

Float emitCeil(Float x, Instructions has) {
  return has.rounds ? x.apply<math::CeilOp>() : -emitFloor(-x, has);
}

Float emitTrunc(Float x, Instructions has) {
  return has.rounds ? x.apply<math::TruncOp>() : emitFloor(x.abs(), has).withSignOf(x);
}

} // namespace opsmith
