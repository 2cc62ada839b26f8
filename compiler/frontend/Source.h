// What a source must be, beyond IR that verifies.
#ifndef OPSMITH_COMPILER_FRONTEND_SOURCE_H
#define OPSMITH_COMPILER_FRONTEND_SOURCE_H

#include "compiler/frontend/Inline.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// Refuses a text that is too long to parse, nested too deeply, or in UTF-16.
llvm::Error checkText(llvm::StringRef text, llvm::StringRef name);

/// Verifies a parsed source, inlines its calls and derives its gradients. `earlier` holds the defs
/// of the sources before it, which went through the same inliner.
mlir::LogicalResult admitSource(mlir::ModuleOp parsed, mlir::ModuleOp earlier, Inliner &inliner);

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_SOURCE_H
