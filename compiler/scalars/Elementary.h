// Elementary functions of floats, as arithmetic without tables. So they work on vectors, and a GPU
// needs no library for them.
//
// docs/reference/scalars.md states their errors. They hold with fused multiply-adds and without.
//
// A function that takes `Instructions` depends on the target, and may emit a branch. It cannot be
// used in a nest, so `opsmith-expand-functions` emits it later. Any other is straight code.
#ifndef OPSMITH_COMPILER_SCALARS_ELEMENTARY_H
#define OPSMITH_COMPILER_SCALARS_ELEMENTARY_H

#include "compiler/scalars/Float.h"

namespace opsmith {

// Exponentials.cpp
Float emitExp(Float x);
Float emitExp2(Float x);
Float emitExpm1(Float x);
Float emitSinh(Float x);
Float emitCosh(Float x);
Float emitTanh(Float x);

// Logarithms.cpp
Float emitLog(Float x);
Float emitLog2(Float x);
Float emitLog10(Float x);
Float emitLog1p(Float x);
Float emitAsinh(Float x);
Float emitAcosh(Float x);
Float emitAtanh(Float x);

// Powers.cpp
Float emitPow(Float x, Float y, Instructions has);
/// Returns nothing unless the exponent has a shorter form than `emitPow`, as in `x * x`.
std::optional<Float> emitConstantPow(Float x, double exponent);

// Trigonometry.cpp
Float emitSin(Float x, Instructions has);
Float emitCos(Float x, Instructions has);
Float emitTan(Float x, Instructions has);

// InverseTrigonometry.cpp
Float emitAsin(Float x);
Float emitAcos(Float x);
Float emitAtan(Float x);
Float emitAtan2(Float y, Float x);

// ErrorFunctions.cpp
Float emitErf(Float x);
Float emitErfc(Float x, Instructions has);

// Rounding.cpp
Float emitFloor(Float x, Instructions has);
Float emitCeil(Float x, Instructions has);
Float emitRound(Float x, Instructions has);
Float emitTrunc(Float x, Instructions has);

// Remainders.cpp
Float emitFmod(Float x, Float y, Instructions has);
Float emitMod(Float x, Float y, Instructions has);
Float emitFloorDiv(Float x, Float y, Instructions has);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_ELEMENTARY_H
