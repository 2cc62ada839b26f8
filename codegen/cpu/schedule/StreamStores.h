// The test of whether an output is written past the cache, which the tile copies share.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Asks `opsmith_rt_streams` how to store the output of a walk that writes `iterationBytes` in each
/// iteration. The answer is 0 for ordinary stores.
Index askToStream(IndexBuilder &builder, WalkOp walk, Index iterationBytes);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H
