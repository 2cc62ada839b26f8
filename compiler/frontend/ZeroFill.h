// Gives a value to each element of a result or a temp that no statement writes.
#ifndef OPSMITH_COMPILER_FRONTEND_ZEROFILL_H
#define OPSMITH_COMPILER_FRONTEND_ZEROFILL_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The def must have been verified, and its calls not yet inlined.
/// Returns the tensors that go to a call's inout parameter first, as in `call @copy(%temp, %x)`.
/// Whether they need zeros is known only once that call is inlined.
llvm::SmallVector<mlir::Value> fillWithZeros(DefOp def);

/// Does the same for some of the def's tensors.
llvm::SmallVector<mlir::Value> fillWithZeros(DefOp def, llvm::ArrayRef<mlir::Value> tensors);

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_ZEROFILL_H
