#ifndef OPSMITH_COMPILER_NESTS_ROUTINES_H
#define OPSMITH_COMPILER_NESTS_ROUTINES_H

#include "compiler/loops/Temps.h"

namespace opsmith {

/// Plans the `extern` before `first`, and runs it where it stands. `lapack` is a file, or empty for
/// the default.
void formRoutine(mlir::Operation *first, const Statement &statement, const FrameLayout &layout,
                 llvm::StringRef lapack);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_ROUTINES_H
