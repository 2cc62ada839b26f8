// Decides which values of a def are printed inside the formula that uses them, and which get a
// name.
#ifndef OPSMITH_DIALECTS_PRINTER_LAYOUT_H
#define OPSMITH_DIALECTS_PRINTER_LAYOUT_H

#include "dialects/support/Expr.h"

namespace opsmith::printer {

struct Layout {
  /// The ops that have no line of their own.
  llvm::DenseSet<mlir::Operation *> inlined;
  /// The loads whose condition the formula around them states, as in `%x[%i - 1] if %i > 0 else 0`.
  llvm::DenseSet<mlir::Operation *> guarded;
  /// The long ends that several ranges share, by the block at whose start they get a name.
  llvm::DenseMap<mlir::Block *, Exprs> sharedEnds;

  /// Whether the block's last op is the only one that has a line.
  bool isOneLine(mlir::Block &block) const;
  /// Whether `sum(...)`, `scan(...)` or their like can say the reduction.
  bool isFormula(ReduceOp reduce) const;
};

Layout planLayout(DefOp def);

} // namespace opsmith::printer

#endif // OPSMITH_DIALECTS_PRINTER_LAYOUT_H
