#ifndef OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H
#define OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H

#include "compiler/loops/Contractions.h"

namespace opsmith {

/// Replaces each sum of products in a root by `contract`s, as `opsmith-find-contractions` does.
void findContractions(LoopOp root, Ranges ranges = Ranges::Rectangular);

/// Splits each sum over several axes in two, if the inner sum then becomes a contraction. In
/// `sum(x[r, i] * a[i, j] * x[r, j] for i, j)`, the sum over `i` has `r` as rows and `j` as
/// columns.
void nestSums(LoopOp root);
bool isSumOverSeveralAxes(LoopOp loop);

/// If the value is a result of a reduction that adds from zero, the term that it adds.
mlir::Value findTerm(mlir::Value value);
/// The same for a maximum of floats.
mlir::Value findGreatestTerm(mlir::Value value);
bool isMinusInfinity(mlir::Value value);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H
