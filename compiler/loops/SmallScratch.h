// Replaces a small scratch whose subscripts are all constants by the values that are stored in it.
#ifndef OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H
#define OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Whether its dimensions are constants, and its elements few enough to hold in values.
bool isSmallScratch(ScratchOp scratch);

/// Replaces the small scratch inside a root. A nest does its writes last, so this also gives a loop
/// of no axes to each store that later reads or loops depend on. Unrolling has removed the loops
/// that kept those in order.
void replaceSmallScratch(LoopOp root);

/// Replaces each read of a def's constant table, such as `%weights = [1, 2, 1]`, by the constant,
/// if its subscripts are constants. Erases a table that has no reads left.
void replaceTables(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_SMALLSCRATCH_H
