// Turns a def whose statements have been lowered into functions of a frame.
#ifndef OPSMITH_COMPILER_NESTS_FUNCTIONS_H
#define OPSMITH_COMPILER_NESTS_FUNCTIONS_H

#include "dialects/analysis/FrameLayout.h"

namespace opsmith {

/// Its body becomes a function of the same name, and each `runs` in it one that the runtime calls.
/// In those, sizes and scalars come from the frame.
void replaceByFunctions(DefOp def, const FrameLayout &layout);

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_FUNCTIONS_H
