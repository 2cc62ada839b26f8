// The loops that check indices which the sizes alone cannot prove to be in range.
#ifndef OPSMITH_COMPILER_LOOPS_INDEXCHECKS_H
#define OPSMITH_COMPILER_LOOPS_INDEXCHECKS_H

#include "dialects/analysis/Statement.h"
#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

/// Emits loops that refuse the call if such an index is out of range, or if a loaded divisor is
/// not positive. `views` has the view of each of the def's tensors.
void checkIndices(IndexBuilder &builder, const Statement &statement, const mlir::IRMapping &views);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_INDEXCHECKS_H
