// The rule that keeps the iterations of a `for` or a `map` independent.
#ifndef OPSMITH_DIALECTS_SOURCE_RACES_H
#define OPSMITH_DIALECTS_SOURCE_RACES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// Checks that no iteration which may run in any order touches an element that another one writes.
mlir::LogicalResult verifyNoRace(const Statement &statement);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_RACES_H
