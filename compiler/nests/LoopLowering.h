#ifndef OPSMITH_COMPILER_NESTS_LOOPLOWERING_H
#define OPSMITH_COMPILER_NESTS_LOOPLOWERING_H

#include "dialects/analysis/FrameLayout.h"

namespace opsmith {

/// Replaces a root loop by a nest, and each loop in it by an inner one.
void lowerRoot(LoopOp root, const FrameLayout &layout);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_LOOPLOWERING_H
