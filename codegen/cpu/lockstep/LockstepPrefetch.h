// Prefetching for lockstep nests, whose inner loops hide the stream from the hardware.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPPREFETCH_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPPREFETCH_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Has each read of a row at a loaded index, as in `table[ids[p], j]`, prefetch the row that a
/// later iteration of its inner loop will read.
void prefetchLoadedRows(NestOp nest);

/// Emits, for the group of a row that starts at `first`, a prefetch further along each tensor that
/// is dense across the lanes.
void prefetchAlongRow(IndexBuilder &builder, NestOp row, Index first);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPPREFETCH_H
