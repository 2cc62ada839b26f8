// The check of indices that are loaded from tensors.
#ifndef OPSMITH_COMPILER_TRANSFORMS_LOADEDINDICES_H
#define OPSMITH_COMPILER_TRANSFORMS_LOADEDINDICES_H

#include "compiler/transforms/NestBuilder.h"

namespace opsmith {

/// Whether an access without `else` has a loaded index.
bool trustsLoadedIndices(const Statement &statement);

/// Emits nests that refuse the call if one of those is out of range.
void checkLoadedIndices(const mlir::OpBuilder &at, const Statement &statement,
                        const FrameLayout &layout, Mode mode);

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_LOADEDINDICES_H
