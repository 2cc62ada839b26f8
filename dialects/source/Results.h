// The results of a `reduce` or an `iterate`: how each is computed, and how to remove one.
//
// To remove a result, call `stopYielding`, erase the ops that computed only that result, and then
// call `dropResults`.
#ifndef OPSMITH_DIALECTS_SOURCE_RESULTS_H
#define OPSMITH_DIALECTS_SOURCE_RESULTS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The last op of the op's body: a `yield`, or a scatter's `put`.
inline mlir::Operation *terminatorOf(mlir::Operation *op) {
  return &op->getRegion(0).front().back();
}

/// The combiner of one result of a reduction that has no `combine` region.
inline Combiner combinerOf(ReduceOp reduce, unsigned number) {
  return llvm::cast<CombinerAttr>(reduce.getCombiners()[number]).getValue();
}

/// Whether each of the op's results is computed from one operand of its `yield`.
bool hasSeparateValues(mlir::Operation *op);

/// Removes a result's operand of the `yield`, and its combiner or its first value. Results must be
/// taken from the last to the first.
void stopYielding(mlir::Operation *op, unsigned number);
/// Replaces the op by one without those results, which have no uses and are not yielded any more.
void dropResults(mlir::Operation *op, llvm::ArrayRef<unsigned> descending);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_RESULTS_H
