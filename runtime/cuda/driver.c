// Opens the CUDA driver, and each device, when a call first needs it.
#include "runtime/cuda/driver.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/kernel.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// A multiprocessor holds 2, 3, 4, 6 or 8 blocks at once, as their registers allow. 48 is a multiple
// of each, so no wave of blocks is partial. More blocks would gain nothing, and each would load the
// parameters again.
enum { BLOCKS_PER_MULTIPROCESSOR = 48 };

static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
static Driver the_driver;
static int device_count;
static Device *devices; // set last, when the driver is open

const char *opsmith_rt_driver_error(const Driver *driver, int error) {
  const char *text = NULL;
  return driver->cuGetErrorString(error, &text) || !text ? "unknown error" : text;
}

static bool load_driver(char *problem, size_t capacity) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    (void)snprintf(problem, capacity, "there is no CUDA driver: %s", dlerror());
    return false;
  }
  const char *missing = NULL;
#define OPSMITH_FIND(name, parameters)                                                             \
  *(void **)&the_driver.name = dlsym(library, #name);                                              \
  missing = the_driver.name ? missing : #name;
  OPSMITH_DRIVER_FUNCTIONS(OPSMITH_FIND)
#undef OPSMITH_FIND
  if (missing) {
    (void)snprintf(problem, capacity, "the CUDA driver is too old: it has no %s", missing);
    return false;
  }
  int error = the_driver.cuInit(0);
  if (!error)
    error = the_driver.cuDeviceGetCount(&device_count);
  Device *all = error ? NULL : calloc(device_count + 1, sizeof *all);
  if (!all) {
    (void)snprintf(problem, capacity, "the CUDA driver could not start: %s",
                   error ? opsmith_rt_driver_error(&the_driver, error) : "out of memory");
    return false;
  }
  __atomic_store_n(&devices, all, __ATOMIC_RELEASE);
  return true;
}

const Driver *opsmith_rt_open_driver(char *problem, size_t capacity) {
  if (__atomic_load_n(&devices, __ATOMIC_ACQUIRE))
    return &the_driver;
  pthread_mutex_lock(&driver_lock);
  bool is_open = devices || load_driver(problem, capacity);
  pthread_mutex_unlock(&driver_lock);
  return is_open ? &the_driver : NULL;
}

OpsmithStatus opsmith_rt_check(const Call *call, int error, const char *what) {
  if (!error)
    return OPSMITH_OK;
  return opsmith_rt_fail(call, OPSMITH_ERROR_DRIVER, "cuda:%d could not %s: %s (CUDA error %d)",
                         call->device.device_id, what, opsmith_rt_driver_error(&the_driver, error),
                         error);
}

static int open_device(Device *device, int ordinal) {
  int multiprocessors = 0, widest_grid = 0;
  int error = the_driver.cuDeviceGet(&device->handle, ordinal);
  if (!error)
    error = the_driver.cuDeviceGetAttribute(&multiprocessors, ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                            device->handle);
  if (!error)
    error = the_driver.cuDeviceGetAttribute(&widest_grid, ATTRIBUTE_MAX_GRID_DIM_X, device->handle);
  if (!error)
    error = the_driver.cuDevicePrimaryCtxRetain(&device->context, device->handle);
  if (error)
    return error;
  device->widest_grid = widest_grid;
  device->most_blocks = (int64_t)multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
  if (device->most_blocks > widest_grid)
    device->most_blocks = widest_grid;
  __atomic_store_n(&device->driver, &the_driver, __ATOMIC_RELEASE);
  return 0;
}

OpsmithStatus opsmith_rt_find_device(const Call *call, const Device **device) {
  Text problem;
  if (!opsmith_rt_open_driver(problem.chars, sizeof problem.chars))
    return opsmith_rt_fail(call, OPSMITH_ERROR_DRIVER, "the tensors are on a GPU, but %s",
                           problem.chars);
  int ordinal = call->device.device_id;
  if (ordinal < 0 || ordinal >= device_count)
    return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE,
                           "the tensors are on cuda:%d, but there are %d CUDA device(s)", ordinal,
                           device_count);
  *device = &devices[ordinal];
  if (__atomic_load_n(&devices[ordinal].driver, __ATOMIC_ACQUIRE))
    return OPSMITH_OK;
  pthread_mutex_lock(&driver_lock);
  int error = devices[ordinal].driver ? 0 : open_device(&devices[ordinal], ordinal);
  pthread_mutex_unlock(&driver_lock);
  return opsmith_rt_check(call, error, "be opened");
}

int32_t opsmith_rt_arch_of(const Driver *driver, int handle) {
  int major = 0, minor = 0;
  driver->cuDeviceGetAttribute(&major, ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
  driver->cuDeviceGetAttribute(&minor, ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
  return 10 * major + minor;
}

int32_t opsmith_rt_oldest_arch(void) {
  Text problem;
  const Driver *driver = opsmith_rt_open_driver(problem.chars, sizeof problem.chars);
  int32_t oldest = INT32_MAX;
  for (int i = 0, handle; driver && i < device_count; ++i)
    if (!driver->cuDeviceGet(&handle, i) && opsmith_rt_arch_of(driver, handle) < oldest)
      oldest = opsmith_rt_arch_of(driver, handle);
  return oldest;
}
