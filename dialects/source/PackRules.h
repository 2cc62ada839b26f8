// The rules for indexing a pack, and for the parts of a signature that treat its dimensions apart.
#ifndef OPSMITH_DIALECTS_SOURCE_PACKRULES_H
#define OPSMITH_DIALECTS_SOURCE_PACKRULES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// An axis over a pack stands for several indices. It can subscript that pack, and a `cast` gives
/// its row-major position. In an outermost map, a `load` can also compute with it, dimension by
/// dimension, as in `%x[%p - %before]`.
mlir::LogicalResult verifyPackAxes(const Statement &statement);

/// Checks that each `let *%pack` and `require each` runs over the dimensions of one pack, and that
/// the body uses an `index<%pack>` only to compute subscripts. The def's sizes must be solvable.
mlir::LogicalResult verifyPerDimension(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_PACKRULES_H
