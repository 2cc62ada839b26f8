// The axes of statements and loops, and how an index expression depends on them. It serves the
// source level and the loop level alike.
#ifndef OPSMITH_DIALECTS_ANALYSIS_AXES_H
#define OPSMITH_DIALECTS_ANALYSIS_AXES_H

#include "dialects/support/Expr.h"

namespace opsmith {

/// The values from `low` up to, but not including, `high`. Over a pack, `high` is that `Pack`.
struct AxisRange {
  Expr low, high;

  static AxisRange upTo(const Expr &high) { return {0, high}; }
  /// `high - low`, which is negative for some empty ranges. Over a pack, it is that `Pack`.
  Expr getExtent() const;
  bool isPack() const { return high.isPack(); }
  Expr isNonEmpty() const { return Expr::node(ExprKind::Gt, {extentOf(high), low}); }
  bool operator==(const AxisRange &) const = default;
};

/// The axes of a statement, a `reduce`, an `iterate`, a `loop` or a `contract`. Any other op has
/// none.
mlir::ValueRange axesOf(mlir::Operation *op);
/// The axes of the op and of those around it, up to and including `root`, outermost first. A null
/// `root` stands for the def.
llvm::SmallVector<mlir::Value> axesAround(mlir::Operation *op, mlir::Operation *root = nullptr);
bool isAxis(mlir::Value value);
AxisRange rangeOf(mlir::Value axis);
/// Sets the ranges of a `for`, a `scatter`, a `reduce` or an `iterate`.
void setRanges(mlir::Operation *scope, llvm::ArrayRef<AxisRange> ranges);

/// The product of the axes' extents.
Expr countIterations(mlir::ValueRange axes);
/// The condition that none of the axes is empty, or null if there are none.
Expr areNonEmpty(mlir::ValueRange axes);

/// `constant + sum(coefficient * variable)`, with no variable in the constant or a coefficient.
struct LinearForm {
  Expr constant;
  llvm::SmallMapVector<mlir::Value, Expr, 4> coefficients;
};

/// A comparison as `low <= moving <= high`, where only `moving` depends on the axes, and linearly.
struct Guard {
  Expr moving, low, high;
};

/// Tells the parts of an expression that change while an op runs from those that do not. A
/// *variable* is a value that is defined inside the op: an axis, or a value that the body computes
/// in some other way, such as a loaded index.
class Variables {
public:
  /// With a null op there are no variables.
  explicit Variables(mlir::Operation *root) : root(root) {}

  bool contains(mlir::Value value) const {
    return root && root->isAncestor(value.getParentRegion()->getParentOp());
  }
  bool occurIn(const Expr &expr) const;
  /// Whether it depends on data: on a variable that is no axis, or on an axis whose range does.
  bool hasLoaded(const Expr &expr) const;
  /// Whether the axis's range depends on a variable, as that of `%j <= %i` does.
  bool isRagged(mlir::Value axis) const;
  /// The condition that none of the axes is empty, leaving out the ragged ones. It may be null.
  Expr mayIterate(mlir::ValueRange axes) const;

  std::optional<LinearForm> linearize(const Expr &expr) const;
  std::optional<Guard> asGuard(const Expr &comparison) const;

private:
  mlir::Operation *root;
};

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_AXES_H
