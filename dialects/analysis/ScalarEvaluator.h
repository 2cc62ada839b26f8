// Computes scalar ops on known values at compile time.
//
// Integers and bools come out as they do at run time. Floats are not rounded to their dtype, so the
// results tell what a formula means, and not what its last digits are.
#ifndef OPSMITH_DIALECTS_ANALYSIS_SCALAREVALUATOR_H
#define OPSMITH_DIALECTS_ANALYSIS_SCALAREVALUATOR_H

#include "dialects/analysis/Instances.h"
#include <complex>

namespace opsmith {

/// A value of any dtype. `long double` holds every 64-bit integer.
using Number = std::complex<long double>;

/// A number of a source, as a value of the dtype.
Number evaluateLiteral(mlir::Attribute literal, DType dtype);

/// The result of a scalar op in that instance of its def. Returns nothing for any other op, and
/// for a cast to or from an index.
std::optional<Number> evaluateScalar(mlir::Operation *op, llvm::ArrayRef<Number> operands,
                                     DefOp def, const Instance &instance);

/// The number as text, with at most that many digits in each part.
std::string describe(Number number, int digits);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_SCALAREVALUATOR_H
