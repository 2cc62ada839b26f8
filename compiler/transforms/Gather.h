// A scatter as a GPU runs it.
#ifndef OPSMITH_COMPILER_TRANSFORMS_GATHER_H
#define OPSMITH_COMPILER_TRANSFORMS_GATHER_H

#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Statement.h"

namespace opsmith {

/// Emits, before the scatter, a nest over its target that does the same. What may refuse the call
/// goes before `prologueEnd`.
void formGather(const Statement &scatter, const FrameLayout &layout, mlir::Operation *prologueEnd);

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_GATHER_H
