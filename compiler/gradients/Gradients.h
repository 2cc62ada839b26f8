// Derives the def of an op's gradient from the def of the op.
#ifndef OPSMITH_COMPILER_GRADIENTS_GRADIENTS_H
#define OPSMITH_COMPILER_GRADIENTS_GRADIENTS_H

#include "compiler/frontend/Inline.h"

namespace opsmith {

/// Returns the overloads of the declared op, which have no calls. `forward` has those of the op
/// that it differentiates. What cannot be derived is reported as an error.
mlir::FailureOr<Inliner::Defs> deriveDeclared(GradientOp declaration, llvm::ArrayRef<DefOp> forward,
                                              Inliner &inliner);

/// Checks that a def with a `gradient of` clause names its parameters and results after that op's.
mlir::LogicalResult verifyWrittenGradient(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_GRADIENTS_GRADIENTS_H
