// An open CUDA device, and the errors of its driver.
#ifndef OPSMITH_RUNTIME_CUDA_DEVICE_H
#define OPSMITH_RUNTIME_CUDA_DEVICE_H

#include "runtime/core/call.h"
#include "runtime/cuda/driver.h"

typedef struct Device {
  const Driver *driver;
  void *context; // the primary one, which CUDA's runtime library and PyTorch use too
  int handle;
  int64_t widest_grid; // the most blocks that a launch can have
  int64_t most_blocks; // the most that are worth launching
} Device;

static inline void *stream_of(const Call *call) {
  return call->context ? call->context->stream : NULL;
}

OpsmithStatus opsmith_rt_find_device(const Call *call, const Device **device);
int32_t opsmith_rt_arch_of(const Driver *driver, int handle);
// Returns OPSMITH_OK if `error` is 0, and else reports that the driver could not do `what`.
OpsmithStatus opsmith_rt_check(const Call *call, int error, const char *what);

#endif // OPSMITH_RUNTIME_CUDA_DEVICE_H
