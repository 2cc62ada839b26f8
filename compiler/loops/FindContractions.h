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

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H
