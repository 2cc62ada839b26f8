// The rules for a whole statement that a pass may need to check again.
#ifndef OPSMITH_DIALECTS_SOURCE_STATEMENTRULES_H
#define OPSMITH_DIALECTS_SOURCE_STATEMENTRULES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// Checks the rules about lists, subscripts and indices into packs, which only a map can meet. The
/// verifier leaves them out for a `loop` in the op's own body, since that may yet become a map.
mlir::LogicalResult verifyMapRules(const Statement &statement);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_STATEMENTRULES_H
