// Replaces a small scratch whose subscripts are all constants by the values that are stored in it.
#ifndef OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H
#define OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Whether its dimensions are constants, and its elements few enough to hold in values.
bool isSmallScratch(ScratchOp scratch);

/// Does so for the scratch of a root's iterations. It also restores what unrolling has broken: that
/// a store which must come before later reads and loops has a loop of no axes to itself.
void replaceSmallScratch(LoopOp root);

/// Does so for the tables of a def, such as `%weights = [1, 2, 1]`.
void replaceTables(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H
