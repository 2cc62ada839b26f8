// Emits the outer-loop vectorized form of a nest around reductions, in which a vector holds
// neighbouring results.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_OUTERLOOPCHUNKS_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_OUTERLOOPCHUNKS_H

#include "codegen/common/Folds.h"
#include "codegen/cpu/Target.h"

namespace opsmith {

/// Whether the nest has such a form, given its cursors' steps along the last axis.
bool canVectorizeOuterLoop(NestOp nest, llvm::ArrayRef<KnownStep> steps);

/// Replaces such a nest, which has three axes, by innermost ones that have `lanes`.
void vectorizeOuterLoop(NestOp nest, llvm::ArrayRef<KnownStep> steps, const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_OUTERLOOPCHUNKS_H
