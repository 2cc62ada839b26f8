// Loads GPU modules, and finds their kernels.
#ifndef OPSMITH_RUNTIME_CUDA_MODULES_H
#define OPSMITH_RUNTIME_CUDA_MODULES_H

#include "runtime/core/call.h"
#include "runtime/cuda/kernel.h"

// The call must have entered its device.
OpsmithStatus opsmith_rt_find_function(const Call *call, const DeviceModule *module,
                                       LoadedModule **loaded, const char *name, int64_t number,
                                       int32_t form, void **function);

#endif // OPSMITH_RUNTIME_CUDA_MODULES_H
