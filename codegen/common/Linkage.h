// Which objects of a library can call a function, and under what name.
#ifndef OPSMITH_CODEGEN_COMMON_LINKAGE_H
#define OPSMITH_CODEGEN_COMMON_LINKAGE_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Keeps a function to its own object file.
void makeInternal(mlir::func::FuncOp function);
bool isInternal(mlir::func::FuncOp function);
void makeExternal(mlir::func::FuncOp function);

using Renamings = llvm::DenseMap<mlir::StringAttr, mlir::StringAttr>;
/// Updates each `func.call` and `func.constant` under `root` that names a renamed function.
void renameCallees(mlir::Operation *root, const Renamings &renamings);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_LINKAGE_H
