#ifndef OPSMITH_COMPILER_LOOPS_CHECKS_H
#define OPSMITH_COMPILER_LOOPS_CHECKS_H

#include "compiler/nests/NestBuilder.h"

namespace opsmith {

/// Emits a `for` that holds `check`s.
void formChecks(const mlir::OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                Mode mode);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_CHECKS_H
