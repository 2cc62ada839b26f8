// Memory that lives for one call.
#ifndef OPSMITH_RUNTIME_MEMORY_SCRATCH_H
#define OPSMITH_RUNTIME_MEMORY_SCRATCH_H

#include "runtime/core/call.h"

// The memory is stored in `*pointer`, and released when the call ends. Negative `bytes`
// stand for an overflow.
OpsmithStatus opsmith_rt_allocate(Call *call, int64_t bytes, bool is_on_gpu, void *pointer);
// Host memory for the runtime's own records, which is on the stack while that has room.
OpsmithStatus opsmith_rt_allocate_records(Call *call, int64_t bytes, void *pointer);
OpsmithStatus opsmith_rt_allocate_scratch(Call *call);
void opsmith_rt_release(Call *call);

#endif // OPSMITH_RUNTIME_MEMORY_SCRATCH_H
