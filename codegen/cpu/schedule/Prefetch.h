// Marks the accesses of a nest with how far ahead they should look.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The nest has the walk's cursors, and the accesses may be in nests within it. Unless `pays` is
/// null, they look ahead only in the calls for which it is true.
void prefetchIn(WalkOp walk, NestOp nest, mlir::Value pays = {});

/// Has the reads of a row at these indices, which are loaded just before it, ask for what the next
/// row will read.
void prefetchNextRow(NestOp row, llvm::ArrayRef<ReadOp> indices);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_PREFETCH_H
