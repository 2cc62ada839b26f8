// Removes unused results from a `reduce` or an `iterate`, in two steps. Between them, the caller
// erases the ops that computed only those results.
#ifndef OPSMITH_DIALECTS_SOURCE_RESULTS_H
#define OPSMITH_DIALECTS_SOURCE_RESULTS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Whether each of the op's results is computed from one operand of its `yield`.
bool hasSeparateValues(mlir::Operation *op);

/// Removes a result's operand of the `yield`, and its combiner or its first value. Results must be
/// taken from the last to the first.
void stopYielding(mlir::Operation *op, unsigned number);
/// Replaces the op by one without those results, which have no uses and are not yielded any more.
void dropResults(mlir::Operation *op, llvm::ArrayRef<unsigned> descending);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_RESULTS_H
