// Emits code that evaluates index expressions.
#ifndef OPSMITH_COMPILER_ENTRY_EXPREMITTER_H
#define OPSMITH_COMPILER_ENTRY_EXPREMITTER_H

#include "dialects/analysis/Statement.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Applies the expression's own operator to what `evaluate` makes of its operands. Arithmetic
/// wraps, and nothing traps.
Index applyOperator(IndexBuilder &builder, ExprAttr expr,
                    llvm::function_ref<Index(ExprAttr)> evaluate);

/// Evaluates an expression of the def's sizes, with wrapping arithmetic.
Index emitSize(IndexBuilder &builder, DefOp def, ExprAttr expr);

/// Bounds an expression over all values of a statement's axes, and notes any arithmetic that goes
/// wrong on the way. The bounds are exact for a linear expression, and for one in which each axis
/// occurs once outside `mod`. An expression without axes simply gets its value.
class RangeEmitter {
public:
  struct Range {
    Index low, high;
  };

  /// `sizes` is indexed by position. No axis of the statement may be empty.
  RangeEmitter(IndexBuilder &builder, llvm::ArrayRef<mlir::Value> sizes,
               const Statement *statement = nullptr);

  Range bound(ExprAttr expr);
  Index evaluate(ExprAttr expr) { return bound(expr).low; }
  /// From now on, also tells the runtime the bounds of each expression, and of each operand of one
  /// that is not linear. Those are the values that a kernel compares and divides.
  void startNotingReach() { notesReach = true; }

  /// These refuse the call for what has been noted so far. `subject` names what was computed.
  void refuseOverflow(const llvm::Twine &subject, uint64_t blamed);
  void refuseBadDivisor(const llvm::Twine &subject, uint64_t blamed);
  void refuseFaults(const llvm::Twine &subject, uint64_t blamed) {
    refuseOverflow(subject, blamed);
    refuseBadDivisor(subject, blamed);
  }

private:
  Index checked(CheckedKind kind, Index lhs, Index rhs);
  Index evaluateExactly(ExprAttr expr);
  Range boundWithoutNoting(ExprAttr expr);
  Range boundLinear(const LinearForm &form);
  Range boundNonlinear(ExprAttr expr);

  IndexBuilder &b;
  llvm::ArrayRef<mlir::Value> sizes;
  const Statement *statement;
  Index overflow, badDivisor;
  bool notesReach = false;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_ENTRY_EXPREMITTER_H
