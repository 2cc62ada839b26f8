// What the parts of the runtime's CUDA side share.
#ifndef OPSMITH_RUNTIME_CUDA_DEVICE_H
#define OPSMITH_RUNTIME_CUDA_DEVICE_H

#include "runtime/call.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/kernel.h"

typedef struct Device {
  const Driver *driver;
  void *context; // the primary one, which CUDA's runtime library and PyTorch use too
  int handle;
  int64_t most_blocks;
} Device;

static inline void *stream_of(const Call *call) {
  return call->context ? call->context->stream : NULL;
}

// driver.c
OpsmithStatus opsmith_rt_find_device(const Call *call, const Device **device);
int32_t opsmith_rt_arch_of(const Driver *driver, int handle);
// Returns OPSMITH_OK if `error` is 0, and else reports that the driver could not do `what`.
OpsmithStatus opsmith_rt_check(const Call *call, int error, const char *what);

// modules.c: the call's device is current.
OpsmithStatus opsmith_rt_find_function(const Call *call, const DeviceModule *module,
                                       LoadedModule **loaded, const char *name, int64_t number,
                                       int32_t form, void **function);

#endif // OPSMITH_RUNTIME_CUDA_DEVICE_H
