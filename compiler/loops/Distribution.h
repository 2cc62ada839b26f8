// Splits a loop, so that each contraction in it stands alone in a parallel loop and can be tiled.
#ifndef OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H
#define OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Replaces the root by a sequence of roots, which pass values on through new scratch.
void distribute(LoopOp root);

/// Whether that scratch could be much larger than the root's outputs. It could if an iteration has
/// scratch of its own, or a contraction is inside a reduction or a scatter, or holds a loop.
bool needsBlocks(LoopOp root);

/// Moves a scratch out of the loop whose body holds it. It gains a leading dimension for each axis.
void expandScratch(ScratchOp scratch);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H
