// Turns a def whose loops have become nests into functions of a frame.
#ifndef OPSMITH_COMPILER_NESTS_FUNCTIONS_H
#define OPSMITH_COMPILER_NESTS_FUNCTIONS_H

#include "dialects/analysis/FrameLayout.h"

namespace opsmith {

/// The def's body becomes a function of the same name. Each `runs` in it, and each loop of tasks,
/// becomes one that the runtime calls. In all of them, sizes and scalars come from the frame.
void replaceByFunctions(DefOp def, const FrameLayout &layout);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_FUNCTIONS_H
