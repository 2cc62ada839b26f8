// Finds the sums of products in a def's statements, before any pass has rewritten them.
//
// In `sum(tanh(%a[%i, %p]) * %b[%p, %j] for %p < %k)`, the *factors* are `tanh(%a[%i, %p])` and
// `%b[%p, %j]`. Each is the same along an axis that moves the other, so the sum is a contraction.
#ifndef OPSMITH_DIALECTS_ANALYSIS_PRODUCTS_H
#define OPSMITH_DIALECTS_ANALYSIS_PRODUCTS_H

#include "dialects/analysis/Axes.h"

namespace opsmith {

using AxisSet = llvm::SmallSetVector<mlir::Value, 8>;

/// The axes that a value depends on. A load from a temp depends on all the axes around that temp,
/// and a carried value on all the axes around its loop.
AxisSet axesUsedBy(mlir::Value value);

/// The factors of each contraction that a `reduce` or a `scatter` sums. Any other op has none.
llvm::SmallVector<mlir::OpOperand *> findFactors(mlir::Operation *sum);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_PRODUCTS_H
