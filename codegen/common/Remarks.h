// How a pass tells `opsmith explain` what it chose, and why.
#ifndef OPSMITH_CODEGEN_COMMON_REMARKS_H
#define OPSMITH_CODEGEN_COMMON_REMARKS_H

#include "mlir/IR/BuiltinOps.h"

namespace opsmith {

/// A module that has this attribute gets remarks.
constexpr llvm::StringLiteral explainsAttr = "opsmith.explains";

/// Emits "topic: text" at the op, which has the location of its statement.
inline void remark(mlir::Operation *op, llvm::StringRef topic, const llvm::Twine &text) {
  if (auto module = op->getParentOfType<mlir::ModuleOp>(); module && module->hasAttr(explainsAttr))
    mlir::emitRemark(op->getLoc()) << topic << ": " << text;
}

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_REMARKS_H
