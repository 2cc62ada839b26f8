// Chooses the code for a function of the table in ScalarOps.td, on real numbers in registers.
// LowerScalars.cpp keeps the functions that also take complex numbers, and `min` and `max`.
#ifndef OPSMITH_COMPILER_SCALARS_REALFUNCTIONS_H
#define OPSMITH_COMPILER_SCALARS_REALFUNCTIONS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// `operands` stand for the op's own, in their register form.
mlir::Value lowerRealFunction(IndexBuilder &builder, mlir::Operation *op,
                              mlir::ValueRange operands);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_REALFUNCTIONS_H
