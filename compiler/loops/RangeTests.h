// Recognizes the parts of a condition that test whether a subscript is in range. All of these keep
// `%x[%i - 1]` inside a dimension `%n`:
//
//   0 <= %i - 1 and %i - 1 < %n        %i > 0 and %i <= %n        not (%i < 1 or %i - %n > 0)
#ifndef OPSMITH_COMPILER_LOOPS_RANGETESTS_H
#define OPSMITH_COMPILER_LOOPS_RANGETESTS_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

struct RangeTests {
  Subscripts guarded; ///< Subscripts of the statement, whose ends are tested or sure to hold.
  Expr rest;          ///< What else must hold, or null.
};
RangeTests findRangeTests(const Statement &statement, const Expr &condition);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_RANGETESTS_H
