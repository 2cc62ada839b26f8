// Conversions between real dtypes, on values in their register form.
#ifndef OPSMITH_COMPILER_SCALARS_CONVERSIONS_H
#define OPSMITH_COMPILER_SCALARS_CONVERSIONS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The type that holds a dtype, or one part of a complex dtype, in a register.
mlir::Type registerType(mlir::Type dtype);

/// Converts as `opsmith.cast` does. For a half it stops short: the result is an f32 that rounds to
/// the same half as the exact value would.
mlir::Value convertReal(IndexBuilder &builder, mlir::Value value, mlir::Type from, mlir::Type to);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_CONVERSIONS_H
