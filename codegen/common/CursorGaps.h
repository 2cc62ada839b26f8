// Replaces cursors that have the same steps by one of them, plus a fixed gap for each of the
// others.
#ifndef OPSMITH_CODEGEN_COMMON_CURSORGAPS_H
#define OPSMITH_CODEGEN_COMMON_CURSORGAPS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Cursors of one nest that have the same steps, so that the gap between two of them never changes.
/// The loads `x[i - 1]`, `x[i]` and `x[i + 1]` have such cursors.
using CursorFamily = llvm::SmallVector<mlir::BlockArgument>;

/// Groups cursors of one nest into families, keeping their order. If two cursors start at cursors
/// of an outer nest, those must have the same steps too.
llvm::SmallVector<CursorFamily> findFamilies(NestOp nest,
                                             llvm::ArrayRef<mlir::BlockArgument> cursors);

/// Has the body compute each of the family's cursors as `kept` plus a gap, and erases those.
void mergeFamily(NestOp nest, const CursorFamily &family, mlir::BlockArgument kept);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_CURSORGAPS_H
