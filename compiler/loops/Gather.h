// A scatter as a GPU runs it.
#ifndef OPSMITH_COMPILER_LOOPS_GATHER_H
#define OPSMITH_COMPILER_LOOPS_GATHER_H

#include "compiler/nests/NestBuilder.h"

namespace opsmith {

/// Emits a nest over the scatter's target that does the same. What may refuse the call
/// goes before `prologueEnd`.
void formGather(const mlir::OpBuilder &at, const Statement &scatter, const FrameLayout &layout,
                Mode mode, mlir::Operation *prologueEnd);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_GATHER_H
