// Marks the accesses of a nest with how far ahead they should look.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Gives the accesses in a walk's nest, at any depth, the distances that the plan calls for. If
/// `pays` is given, they prefetch only in the calls for which it is true.
void prefetchIn(WalkOp walk, NestOp nest, mlir::Value pays = {});

/// In a gather such as `x[ids[i], j]`, prefetches row `ids[i + 1]` while row `ids[i]` is read.
/// `indices` are the reads of `ids`, which have been hoisted to just before the row.
void prefetchNextRow(NestOp row, llvm::ArrayRef<ReadOp> indices);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H
