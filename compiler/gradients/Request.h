// The two ways to get the gradient of an op: take the one that its author wrote, or derive it.
#ifndef OPSMITH_COMPILER_GRADIENTS_REQUEST_H
#define OPSMITH_COMPILER_GRADIENTS_REQUEST_H

#include "compiler/gradients/Derivation.h"

namespace opsmith::gradients {

/// Which gradient of an op is asked for.
struct Request {
  /// The op that an error names. It may be one that calls the op in question.
  llvm::StringRef subject;
  mlir::Location location;
  /// The names of the parameters whose gradients are wanted, and of the results that have
  /// cotangents.
  llvm::SmallVector<llvm::StringRef> inputs = {}, outputs = {};
};

/// The overloads of the op's written gradient that serves the request. There are none if the op has
/// no written gradient at all. If it has only others, that is reported as an error.
mlir::FailureOr<Inliner::Defs> findWritten(DefOp forward, const Request &request, Inliner &inliner);

/// A copy of a written gradient, without the results that are not wanted.
mlir::FailureOr<DefOp> trimWritten(DefOp written, DefOp forward, const Request &request,
                                   Inliner &inliner);

/// Refuses a signature that has no gradient, such as one with an `inout` parameter.
mlir::LogicalResult checkParameters(const Derivation &derivation, const Request &request);

/// Returns the def of the gradient, which has no calls. `unbatched` may name an input whose pack
/// broadcasts, to get the def for calls in which that input has none of the pack's dimensions.
mlir::FailureOr<DefOp> derive(DefOp forward, const Request &request, Inliner &inliner,
                              llvm::StringRef unbatched = {});

} // namespace opsmith::gradients

#endif // OPSMITH_COMPILER_GRADIENTS_REQUEST_H
