#ifndef OPSMITH_COMPILER_LOOPS_HOISTING_H
#define OPSMITH_COMPILER_LOOPS_HOISTING_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Moves each read that is the same in all iterations of an inner loop out of that loop, if it is
/// in range even when the loop is empty. LLVM cannot, since it does not know what the loop's writes
/// may touch.
void hoistReads(LoopOp root);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_HOISTING_H
