// Runs the reductions of neighbouring results side by side.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_ACROSS_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_ACROSS_H

#include "codegen/common/Folds.h"
#include "codegen/cpu/Target.h"

namespace opsmith {

/// Whether the nest's body can run so, given its cursors' steps along the last axis.
bool canReduceAcross(NestOp nest, llvm::ArrayRef<int64_t> steps);

/// Replaces such a nest, which has three axes, by innermost ones that have `lanes`.
void reduceAcross(NestOp nest, llvm::ArrayRef<int64_t> steps, const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_ACROSS_H
