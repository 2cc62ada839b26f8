// The table of scalar functions in ScalarOps.td, as data: every op of one or two operands that
// share a dtype, from `add` to `erfc`.
#ifndef OPSMITH_DIALECTS_SOURCE_SCALARFUNCTIONS_H
#define OPSMITH_DIALECTS_SOURCE_SCALARFUNCTIONS_H

#include "dialects/support/DTypes.h"
#include "mlir/IR/Operation.h"

namespace opsmith {

struct ScalarFunction {
  /// The op is `opsmith.<name>`.
  llvm::StringRef name;
  unsigned operands;
  DTypeSet dtypes;
  /// Whether the result is an `i1`. Otherwise it has the operands' dtype.
  bool isPredicate;
  /// Roughly how many vector additions take as long, in f32.
  unsigned cost;
  /// For real operands `%x` and `%y`, a formula for the derivative by each, such as "cos(%x)". It
  /// is empty for a predicate, and for a function that takes no floats.
  llvm::ArrayRef<llvm::StringRef> derivatives;
};

llvm::ArrayRef<ScalarFunction> scalarFunctions();

/// The function of that name, such as "sin", or null.
const ScalarFunction *findScalarFunction(llvm::StringRef name);
/// The function that the op computes, or null.
const ScalarFunction *findScalarFunction(mlir::Operation *op);

/// Whether `pow` of floats with this constant exponent becomes products. Each may add an error of
/// one unit in the last place, which is why greater exponents do not.
bool isSmallExponent(double exponent);

/// What a scalar op costs, in the table's units. `pow %x, 2` costs what `mul` does, and an op that
/// is not in the table costs 1.
unsigned costOf(mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_SCALARFUNCTIONS_H
