// Loads GPU modules, and launches their kernels.
#ifndef OPSMITH_RUNTIME_CUDA_MODULES_H
#define OPSMITH_RUNTIME_CUDA_MODULES_H

#include "runtime/core/call.h"
#include "runtime/cuda/kernel.h"

// All that describes one launch of a kernel, except its words.
typedef struct Launch {
  const DeviceModule *module;
  LoadedModule **loaded;
  const char *name;
  int64_t kernel[KERNEL_CURSORS];
  int32_t form;
  int64_t blocks;
} Launch;

// Puts the launch in the call's stream. The call must have entered its device.
OpsmithStatus opsmith_rt_queue(const Call *call, const Launch *launch, int64_t *words);

#endif // OPSMITH_RUNTIME_CUDA_MODULES_H
