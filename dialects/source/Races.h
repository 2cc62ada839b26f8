// The rule that keeps the iterations of a `for` or a `map` independent.
#ifndef OPSMITH_DIALECTS_SOURCE_RACES_H
#define OPSMITH_DIALECTS_SOURCE_RACES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// Whether the index differs for each value of the axis, whatever the other variables are.
bool separates(const Variables &variables, const Expr &index, mlir::Value axis);

/// Iterations of `scope` could meet at `write`, or at `write` and `other`.
struct Race {
  mlir::Operation *scope;
  const Access *write, *other = nullptr;
};

/// Finds a race that the scope would have if it were a `for`. `accesses` are all of its accesses to
/// one tensor.
std::optional<Race> findRaceAt(mlir::Operation *scope, llvm::ArrayRef<const Access *> accesses);

/// Checks that no iteration which may run in any order touches an element that another one writes.
mlir::LogicalResult verifyNoRace(const Statement &statement);
/// The innermost `for`, map or scatter around the first write that breaks that rule, or null.
mlir::Operation *findRacingScope(const Statement &statement);

/// The axes of a `for` along which two iterations may add to one element. In
/// `for (%e, %i) { %w[%e, %j] += ... for %j < %n }` that is `%i`.
llvm::SmallVector<mlir::Value> findSharedAxes(const Statement &statement, ForOp scope);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_RACES_H
