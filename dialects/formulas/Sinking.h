// Tidies a def after its formulas have been read, so that it passes the verifier.
#ifndef OPSMITH_DIALECTS_FORMULAS_SINKING_H
#define OPSMITH_DIALECTS_FORMULAS_SINKING_H

#include "dialects/support/Ops.h"

namespace opsmith::formulas {

/// Erases unused ops, and moves the scalar ops that stand directly in the def into statements.
/// `tables` are the temps that hold constant tables. Those that nothing reads are erased too.
mlir::LogicalResult sinkScalars(DefOp def, llvm::ArrayRef<mlir::Value> tables);

/// The first of those steps, in UnusedValues.cpp.
void eraseUnused(DefOp def);

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_SINKING_H
