// The check of indices that are loaded from tensors.
#ifndef OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H
#define OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H

#include "compiler/nests/NestBuilder.h"

namespace opsmith {

/// Whether an access without `else` has a loaded index, or any expression a loaded divisor.
bool trustsLoadedIndices(const Statement &statement);

/// Emits nests that refuse the call if such an index is out of range, or such a divisor is below 1.
void checkLoadedIndices(const mlir::OpBuilder &at, const Statement &statement,
                        const FrameLayout &layout, Mode mode);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_LOADEDINDICES_H
