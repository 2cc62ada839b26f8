// The check of indices that are loaded from tensors.
#ifndef OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H
#define OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H

#include "compiler/loops/StatementLowering.h"

namespace opsmith {

/// Emits loops that refuse the call if an access without `else` has a loaded index that is out of
/// range, or if a loaded divisor is below 1. It emits nothing for a statement that has neither.
void checkLoadedIndices(IndexBuilder &builder, const Statement &statement,
                        const mlir::IRMapping &views);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H
