// Edits the signature of a def, whose attributes number the arguments of its body.
#ifndef OPSMITH_COMPILER_GRADIENTS_SIGNATURE_H
#define OPSMITH_COMPILER_GRADIENTS_SIGNATURE_H

#include "compiler/rewriting/SourceBuilder.h"

namespace opsmith::gradients {

using namespace rewriting;

/// The gradient of `%x` and the cotangent of a result `%y` are `%x_grad` and `%y_grad`. A written
/// gradient gets that result itself as `%y_value`.
constexpr llvm::StringLiteral gradientSuffix = "_grad", valueSuffix = "_value";

/// The parameter or the result of that name, or null.
ParameterAttr findParameter(DefOp def, llvm::StringRef name);
/// The body's argument for the parameter or the result of that name.
mlir::Value argumentOf(DefOp def, llvm::StringRef name);

/// The parameter or the result of `def` for which a gradient has a tensor of that name, or null. If
/// a name was taken, it has gained underscores.
ParameterAttr findSuffixed(DefOp def, llvm::StringRef name, llvm::StringRef suffix);

/// Adds a tensor with the shape of a parameter or a result, as the last input or the last result.
mlir::Value addTwin(DefOp def, ParameterAttr model, ParameterKind kind);
/// Replaces a result that is no list by a temp, and returns that.
mlir::Value makeTemp(DefOp def, mlir::Value result);
/// Removes a result that nothing uses.
void eraseResult(DefOp def, mlir::Value result);
/// Makes an input whose pack broadcasts into one that has no such dimensions.
void dropBroadcastPack(DefOp def, mlir::Value input);

/// Leaves a type variable only its floats and complex dtypes.
void narrowToInexact(DefOp def, mlir::Type type);
/// Removes the type variables that no tensor has any more. It fails if the body still uses one.
mlir::LogicalResult tidyVariables(DefOp def);

} // namespace opsmith::gradients

#endif // OPSMITH_COMPILER_GRADIENTS_SIGNATURE_H
