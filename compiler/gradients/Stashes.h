// A *stash* is a temp that holds one value for each iteration of some axes.
#ifndef OPSMITH_COMPILER_GRADIENTS_STASHES_H
#define OPSMITH_COMPILER_GRADIENTS_STASHES_H

#include "compiler/rewriting/SourceBuilder.h"

namespace opsmith::gradients {

using namespace rewriting;

/// Why no temp can have a dimension for an axis.
constexpr llvm::StringLiteral unboundedRange =
    "needs a value for each step of a range that the sizes do not bound, such as one from data or "
    "over a list's items";

/// The shape of a stash, and where in it each iteration's value is.
struct StashLayout {
  /// Nothing if the sizes do not bound one of the axes.
  static std::optional<StashLayout> over(mlir::ValueRange axes);
  Element create(SourceBuilder &builder, const llvm::Twine &label, mlir::Type type) const;

  Exprs dims, indices;
};

/// The axes inside `scope` that the values need, outermost first: those that they are computed
/// from, and those that the ranges of these depend on.
Values axesNeededBy(mlir::ValueRange values, mlir::Operation *scope);

/// Whether the values would be the same if they were computed before `scope`, which they are in.
bool canComputeBefore(mlir::ValueRange values, mlir::Operation *scope);

/// Emits a statement before `scope` that computes the values over those axes into stashes, and
/// returns their elements. It returns nothing, and changes nothing, if an axis is not bounded.
std::optional<llvm::SmallVector<Element, 1>>
computeBefore(mlir::ValueRange values, mlir::Operation *scope, mlir::ValueRange axes);
/// Stashes one value before `scope`, over the axes that it needs, and makes its uses load it. It
/// does nothing if an axis is not bounded.
void replaceByStash(mlir::Value value, mlir::Operation *scope);

/// The outermost `reduce` or `scatter` around the op, or the op itself. A statement can stand
/// before that one.
mlir::Operation *outermostTermScope(mlir::Operation *op);

} // namespace opsmith::gradients

#endif // OPSMITH_COMPILER_GRADIENTS_STASHES_H
