// Matches a call's arguments with a def's parameters, by their kinds, types and ranks.
#ifndef OPSMITH_COMPILER_TRANSFORMS_CALLMATCH_H
#define OPSMITH_COMPILER_TRANSFORMS_CALLMATCH_H

#include "compiler/transforms/SourceCopier.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// Expressions are in the caller's sizes.
struct CallMatch {
  DefOp callee;
  llvm::DenseMap<mlir::Type, mlir::Type> types;
  llvm::DenseMap<ParameterAttr, TensorStandIn> tensors;
  llvm::DenseMap<unsigned, Dims> packs;
  llvm::DenseMap<ParameterAttr, Dims> indices; ///< Of those that are passed.
  llvm::DenseMap<ParameterAttr, mlir::OpFoldResult> scalars;
};

/// It succeeds only if every call of the caller would fit. An error says why not.
llvm::Expected<CallMatch> matchCall(CallOp call, DefOp callee);

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_CALLMATCH_H
