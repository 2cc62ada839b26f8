#ifndef OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H
#define OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Replaces each sum of products in a root by `contract`s, as `opsmith-find-contractions` does.
void findContractions(LoopOp root);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FINDCONTRACTIONS_H
