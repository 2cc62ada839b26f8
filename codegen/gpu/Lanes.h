// Runs a few iterations of a nest side by side, in one thread.
#ifndef OPSMITH_CODEGEN_GPU_LANES_H
#define OPSMITH_CODEGEN_GPU_LANES_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The most lanes for a body that has a loop. Each lane keeps a sum, an offset and a loaded value
/// in registers.
constexpr int64_t mostLoopingLanes = 8;

/// How many of the widest element that the nest reads or writes fit in one access.
int64_t lanesPerAccess(NestOp nest);

/// Replaces a nest that has `unroll` by its iterations, op by op.
void unrollLanes(NestOp nest);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_LANES_H
