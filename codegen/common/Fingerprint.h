// Tells which functions are the same but for their names.
#ifndef OPSMITH_CODEGEN_COMMON_FINGERPRINT_H
#define OPSMITH_CODEGEN_COMMON_FINGERPRINT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/BLAKE3.h"

namespace opsmith {

using Fingerprint = llvm::BLAKE3Result<16>;

/// Hashes a function whose body is one block. Hashes are comparable only within one `MLIRContext`.
Fingerprint fingerprintOf(mlir::func::FuncOp function);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_FINGERPRINT_H
