// The rules for indexing a pack.
#ifndef OPSMITH_DIALECTS_SOURCE_PACKRULES_H
#define OPSMITH_DIALECTS_SOURCE_PACKRULES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// An axis over a pack stands for several indices. It can subscript that pack, and a `cast` gives
/// its row-major position.
mlir::LogicalResult verifyPackAxes(const Statement &statement);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_PACKRULES_H
