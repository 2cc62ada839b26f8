#ifndef OPSMITH_COMPILER_NESTS_ROUTINES_H
#define OPSMITH_COMPILER_NESTS_ROUTINES_H

#include "dialects/analysis/FrameLayout.h"

namespace opsmith {

/// Replaces the `extern` by code that plans it before `first`, and runs it where it stood. `lapack`
/// is a file, or empty for the default.
void formRoutine(mlir::Operation *first, ExternOp routine, const FrameLayout &layout,
                 llvm::StringRef lapack);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_ROUTINES_H
