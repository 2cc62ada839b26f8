// The test of whether an output is written past the cache, which the stagers share.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Returns what `opsmith_rt_streams` says of a walk that writes so much in each iteration.
Index askToStream(IndexBuilder &builder, WalkOp walk, Index iterationBytes);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_STREAMSTORES_H
