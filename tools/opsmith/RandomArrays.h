// Tensors of random numbers, for a call on the command line that needs only their shapes.
#ifndef OPSMITH_TOOLS_OPSMITH_RANDOMARRAYS_H
#define OPSMITH_TOOLS_OPSMITH_RANDOMARRAYS_H

#include "compiler/jit/Array.h"

namespace opsmith {

/// Whether the text starts as `f32[` does.
bool namesRandomArray(llvm::StringRef text);

/// Takes `f32[20, 30]`, and after it `strides [1, 20]` and `below 1000`. The elements are from 0 to
/// below that bound, which is 1 for floats and 100 for integers unless it is given. The same text
/// and seed give the same elements.
llvm::Expected<Array> makeRandomArray(llvm::StringRef text, uint64_t seed);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_RANDOMARRAYS_H
