// The part of the CUDA driver's API that Opsmith uses. It is declared here so that building needs
// no CUDA Toolkit, and opened at run time so that loading needs no driver.
#ifndef OPSMITH_RUNTIME_CUDA_DRIVER_H
#define OPSMITH_RUNTIME_CUDA_DRIVER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Handles and device addresses are plain pointers, and enums and devices are ints. Each function
// returns 0 or an error.
// clang-format off
#define OPSMITH_DRIVER_FUNCTIONS(X)                                                                \
  X(cuInit, (unsigned flags))                                                                      \
  X(cuGetErrorString, (int error, const char **text))                                              \
  X(cuDeviceGetCount, (int *count))                                                                \
  X(cuDeviceGet, (int *device, int ordinal))                                                       \
  X(cuDeviceGetAttribute, (int *value, int attribute, int device))                                 \
  X(cuDevicePrimaryCtxRetain, (void **context, int device))                                        \
  X(cuCtxPushCurrent_v2, (void *context))                                                          \
  X(cuCtxPopCurrent_v2, (void **context))                                                          \
  X(cuThreadExchangeStreamCaptureMode, (int *mode))                                                \
  X(cuModuleLoadDataEx, (void **module, const void *image, unsigned option_count, int *options,    \
                         void **values))                                                           \
  X(cuFuncSetAttribute, (void *function, int attribute, int value))                                \
  X(cuMemHostAlloc, (void **memory, size_t bytes, unsigned flags))                                 \
  X(cuModuleGetFunction, (void **function, void *module, const char *name))                        \
  X(cuLaunchKernel, (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,            \
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,  \
                     void *stream, void **parameters, void **extra))                               \
  X(cuMemAllocAsync, (void **memory, size_t bytes, void *stream))                                  \
  X(cuMemFreeAsync, (void *memory, void *stream))                                                  \
  X(cuMemcpyAsync, (void *to, const void *from, size_t bytes, void *stream))                       \
  X(cuStreamIsCapturing, (void *stream, int *status))                                              \
  X(cuStreamSynchronize, (void *stream))
// clang-format on

enum {
  ATTRIBUTE_MAX_GRID_DIM_X = 5,
  ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
  STREAM_CAPTURE_MODE_RELAXED = 2,
  FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
  JIT_ERROR_LOG_BUFFER = 5,
  JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
  MEMHOSTALLOC_PORTABLE = 1,
  MEMHOSTALLOC_DEVICEMAP = 2,
  DRIVER_OUT_OF_MEMORY = 2,
};

typedef struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators.
#define OPSMITH_DECLARE(name, parameters) int(*name) parameters;
  OPSMITH_DRIVER_FUNCTIONS(OPSMITH_DECLARE)
#undef OPSMITH_DECLARE
} Driver;

// Opens and initializes libcuda.so.1. Returns NULL after writing why it could not.
const Driver *opsmith_rt_open_driver(char *problem, size_t capacity);
const char *opsmith_rt_driver_error(const Driver *driver, int error);

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_CUDA_DRIVER_H
