// The functions through which the runtime calls a routine and copies its tensors. Each takes a
// frame of its own, which runtime/routine.h describes.
#ifndef OPSMITH_COMPILER_NESTS_ROUTINEFUNCTIONS_H
#define OPSMITH_COMPILER_NESTS_ROUTINEFUNCTIONS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Adds a function that calls the extern's routine by its convention.
mlir::func::FuncOp addInvoker(mlir::SymbolTable &symbols, ExternOp routine);

/// The module's function that copies elements of that many bytes. It is added if it is not there.
mlir::func::FuncOp findCopier(mlir::SymbolTable &symbols, int64_t width);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_ROUTINEFUNCTIONS_H
