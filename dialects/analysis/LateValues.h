// Tells how and when each index of a statement can be checked.
//
// `%x[%i + 1]` in a map is checked from the sizes alone. `%x[%ids[%i]]`, and `%x[%i - 1]` under the
// condition `%i > 0`, are checked by a loop that runs before the call writes anything. An index
// that only the statement itself can work out, such as one that a loop carries, is *late*. It
// cannot be checked, and needs an `else`.
#ifndef OPSMITH_DIALECTS_ANALYSIS_LATEVALUES_H
#define OPSMITH_DIALECTS_ANALYSIS_LATEVALUES_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

class LateValues {
public:
  explicit LateValues(const Statement &statement);

  /// Why the expression is late, as in "comes from a reduction", or nothing if it is not.
  llvm::StringRef explain(const Expr &expr) const { return explain(expr.getLeaves()); }
  bool occurIn(const Expr &expr) const { return !explain(expr).empty(); }

private:
  llvm::StringRef explain(mlir::ValueRange values) const;

  llvm::DenseMap<mlir::Value, llvm::StringRef> reasons;
};

/// The conditions that must all hold for the access to happen. One that is no comparison of indices
/// is a leaf.
Exprs conditionsOf(const Access &access);

/// Whether the subscript must be in range, and the sizes alone may not tell if it is.
bool needsCheckingLoop(const Statement &statement, const Access &access,
                       const Subscript &subscript);
/// Whether the checking loop for that subscript has to load elements of a tensor.
bool checkReadsData(const Statement &statement, const Access &access, const Subscript &subscript);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_LATEVALUES_H
