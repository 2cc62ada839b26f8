// Emits code that evaluates index expressions, or bounds them over the ranges of their axes.
//
// For `%x[%i - %k, 2 * %j]` in a loop over `%i < %m` and `%j < %n`, the bounds of the subscripts
// are the box that the loop reads: `[-%k, %m - 1 - %k]` by `[0, 2 * (%n - 1)]`. They are values
// that a call computes from its sizes. The range checks compare them with the extents, scratch is
// sized by them, and a GPU chooses the width of its indices from them.
#ifndef OPSMITH_DIALECTS_ANALYSIS_BOUNDS_H
#define OPSMITH_DIALECTS_ANALYSIS_BOUNDS_H

#include "dialects/analysis/Axes.h"
#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

/// Applies the expression's own operator to what `evaluate` makes of its operands. Arithmetic
/// wraps, and nothing traps.
Index applyOperator(IndexBuilder &builder, const Expr &expr,
                    llvm::function_ref<Index(const Expr &)> evaluate);

/// Evaluates an expression whose leaves are all in scope, with wrapping arithmetic. A pack gives
/// its element count, and a null condition is true.
Index emitExpr(IndexBuilder &builder, const Expr &expr);

/// Emits `refuse_if`. `blamed` has a bit for each parameter to describe.
void refuseIf(IndexBuilder &builder, mlir::Value condition, Refusal reason,
              const llvm::Twine &message, llvm::ArrayRef<mlir::Value> values, uint64_t blamed);
/// The end of a refusal's message that names the op's line, as in " (blur.mlir:12)".
std::string citeLine(mlir::Operation *op);

/// Bounds expressions over all values of the axes in an op, and notes any arithmetic that goes
/// wrong on the way. An axis may have a range that depends on outer axes. Over constant ranges the
/// bounds are exact for a linear expression, and for one in which each axis occurs once outside
/// `mod`.
class Bounds {
public:
  /// Both ends are included.
  struct Interval {
    Index low, high;
  };

  /// The results mean something only if no axis is empty. Without a `root` there are no axes.
  explicit Bounds(IndexBuilder &builder, mlir::Operation *root = nullptr);

  /// The expression must have no loaded index.
  Interval bound(const Expr &expr);
  /// The value of an expression without axes.
  Index evaluate(const Expr &expr) { return bound(expr).low; }
  /// Bounds all that a nest computes for an expression: each largest part of it that has no loaded
  /// index, and for a comparison, the guard that it becomes.
  void boundParts(const Expr &expr);

  /// These refuse the call for what has been noted so far. `subject` names what was computed.
  void refuseOverflow(const llvm::Twine &subject, uint64_t blamed);
  void refuseBadDivisor(const llvm::Twine &subject, uint64_t blamed);
  void refuseFaults(const llvm::Twine &subject, uint64_t blamed) {
    refuseOverflow(subject, blamed);
    refuseBadDivisor(subject, blamed);
  }

  /// Whether anything has gone wrong so far. It clears what has been noted.
  Index takeFaults();

  /// What to use for leaves that are not in scope where the builder inserts.
  mlir::IRMapping standIns;
  /// If set, it is called with the bounds of each expression, and of each operand of one that is
  /// not linear. Those are the values that a kernel compares and divides.
  std::function<void(const Interval &)> observe;

private:
  Index checked(CheckedKind kind, Index lhs, Index rhs);
  Index evaluateExactly(const Expr &expr);
  /// The least start and the greatest end of an axis's range.
  Interval boundRange(mlir::Value axis);
  Interval boundLinear(const LinearForm &form);
  Interval boundNonlinear(const Expr &expr);

  IndexBuilder &b;
  Variables variables;
  Index overflow, badDivisor;
  /// What `boundRange` has found within the outermost call of `bound` that is under way.
  llvm::DenseMap<mlir::Value, std::optional<Interval>> ranges;
  unsigned depth = 0;
};

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_BOUNDS_H
