// Gives a value to each element of a result or a temp that no statement writes.
#ifndef OPSMITH_COMPILER_FRONTEND_ZEROFILL_H
#define OPSMITH_COMPILER_FRONTEND_ZEROFILL_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The def must have been verified, and its calls not yet inlined.
void fillWithZeros(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_ZEROFILL_H
