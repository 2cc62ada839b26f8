// A GPU's memory. The call must have entered its device.
#ifndef OPSMITH_RUNTIME_CUDA_MEMORY_H
#define OPSMITH_RUNTIME_CUDA_MEMORY_H

#include "runtime/core/call.h"

// If the device is out of memory, this succeeds and stores NULL.
ASIDE OpsmithStatus opsmith_rt_device_allocate(const Call *call, int64_t bytes, void **memory);
ASIDE void opsmith_rt_device_release(const Call *call, void *memory);
OpsmithStatus opsmith_rt_device_copy(const Call *call, void *to, const void *from, size_t bytes);
// A copy to or from the host, which is waited for.
OpsmithStatus opsmith_rt_transfer(Call *call, void *to, const void *from, size_t bytes);

// Whether the call may wait for its stream. It may not in a graph capture, or if its context says
// so.
typedef enum Waiting { WAITING_ALLOWED, WAITING_CAPTURED, WAITING_FORBIDDEN } Waiting;
OpsmithStatus opsmith_rt_find_waiting(const Call *call, Waiting *waiting);

#endif // OPSMITH_RUNTIME_CUDA_MEMORY_H
