// What defs of one name must have in common, and how they must differ.
#ifndef OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H
#define OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Checks that hosts pass it the same things as the overloads before it, and that some call would
/// get past those.
mlir::LogicalResult verifyOverload(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H
