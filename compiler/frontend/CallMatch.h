// Matches a call's arguments with a def's parameters, by their kinds, types and ranks.
#ifndef OPSMITH_COMPILER_FRONTEND_CALLMATCH_H
#define OPSMITH_COMPILER_FRONTEND_CALLMATCH_H

#include "compiler/frontend/SourceCopier.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// What a call passes for each of the callee's type variables, packs and parameters. All
/// expressions are in the caller's sizes.
struct CallMatch {
  DefOp callee;
  llvm::DenseMap<mlir::Type, mlir::Type> types;
  llvm::DenseMap<ParameterAttr, TensorStandIn> tensors;
  llvm::DenseMap<unsigned, Dims> packs;
  llvm::DenseMap<ParameterAttr, Dims> indices; ///< Of those that are passed.
  llvm::DenseMap<ParameterAttr, mlir::OpFoldResult> scalars;
};

/// Matches the overload that a host would get. It succeeds only if that is the same one for every
/// call of the caller, and all of those fit it. An error says why not.
llvm::Expected<CallMatch> matchCall(CallOp call, llvm::ArrayRef<DefOp> overloads);

/// Checks that the callee's accesses would keep their meaning on the caller's tensors. The callee
/// must hold no more calls.
llvm::Error checkAccesses(CallMatch &match);

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_CALLMATCH_H
