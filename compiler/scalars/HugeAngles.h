// Takes the quarter turns out of an angle that is too large for float arithmetic to do so.
#ifndef OPSMITH_COMPILER_SCALARS_HUGEANGLES_H
#define OPSMITH_COMPILER_SCALARS_HUGEANGLES_H

#include "compiler/scalars/Float.h"

namespace opsmith {

/// The angle `quarterTurns * pi / 2 + rest`. Only the last two bits of the integer are known.
struct ReducedAngle {
  Float rest;
  Index quarterTurns;
};

/// x must be a scalar, and at least 1. The rest is NaN if x is infinite.
ReducedAngle reduceHugeAngle(Float x);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_HUGEANGLES_H
