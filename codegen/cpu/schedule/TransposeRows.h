// Transposes into a buffer the rows that the inner nests of a `for` read, for `opsmith-copy-tiles`.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_TRANSPOSEROWS_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_TRANSPOSEROWS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Does nothing unless the nest is a walk's block, whose iterations each read a row and write one.
void transposeRows(NestOp nest, llvm::function_ref<mlir::func::FuncOp(int64_t width)> tileCopyFor);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_TRANSPOSEROWS_H
