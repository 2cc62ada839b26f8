// Reads a plan of the runtime back into the author's axes.
//
// A plan has only extents and steps. For `%out[%i, %j]` with a transposed `out`, it may say "3000
// iterations of step 8000, around 2000 of step 4". Each of its loops has the steps of the axis that
// it came from, so matching those gives "j (3000), then i (2000)".
#ifndef OPSMITH_COMPILER_EXPLAIN_ORDERS_H
#define OPSMITH_COMPILER_EXPLAIN_ORDERS_H

#include "compiler/explain/Trace.h"

namespace opsmith::explaining {

class PlanReader {
public:
  explicit PlanReader(PlanOp plan);

  /// The values that a probe must pass: the plan, and what the planner was given.
  static Values wordsOf(PlanOp plan);
  Order read(const int64_t *words) const;

private:
  llvm::SmallVector<AxisName> names;
  llvm::SmallVector<bool> isPack;
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_ORDERS_H
