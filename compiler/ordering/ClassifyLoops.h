// Finds out which of a def's loops need not run in order. ClassifyLoops.cpp describes how.
#ifndef OPSMITH_COMPILER_ORDERING_CLASSIFYLOOPS_H
#define OPSMITH_COMPILER_ORDERING_CLASSIFYLOOPS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// For each loop's location, what it became and why, as `opsmith explain` prints it.
using LoopVerdicts = llvm::MapVector<mlir::Location, std::string>;

/// Replaces each `iterate` whose order cannot matter by a `for`, a map, reductions or a scatter. A
/// loop that holds a call stays as it is. Run `fillWithZeros` afterwards.
mlir::LogicalResult classifyLoops(DefOp def, LoopVerdicts &verdicts);

/// Moves the statements of a `for ()` into the op's own body, where threads divide them. A call
/// stands in one if its scalar arguments are computed.
mlir::LogicalResult liftStatements(DefOp def, llvm::ArrayRef<ForOp> scopes);

} // namespace opsmith

#endif // OPSMITH_COMPILER_ORDERING_CLASSIFYLOOPS_H
