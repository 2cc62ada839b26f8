// Stages the rows that the inner nests of a `for` read, for `opsmith-stage-reads`.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_STAGEROWS_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_STAGEROWS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Does nothing unless the nest is a walk's block, whose iterations each read a row and write one.
void stageRows(NestOp nest, llvm::function_ref<mlir::func::FuncOp(int64_t width)> stagerFor);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_STAGEROWS_H
