// A GPU's memory. The call must have entered its device.
#ifndef OPSMITH_RUNTIME_CUDA_MEMORY_H
#define OPSMITH_RUNTIME_CUDA_MEMORY_H

#include "runtime/core/call.h"

ASIDE void *opsmith_rt_device_allocate(const Call *call, int64_t bytes);
ASIDE void opsmith_rt_device_release(const Call *call, void *memory);
OpsmithStatus opsmith_rt_device_copy(const Call *call, void *to, const void *from, size_t bytes);
// A copy to or from the host, which is waited for.
OpsmithStatus opsmith_rt_transfer(Call *call, void *to, const void *from, size_t bytes);

#endif // OPSMITH_RUNTIME_CUDA_MEMORY_H
