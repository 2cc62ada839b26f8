// Loads each module once on each device that uses it, and finds its functions.
//
// No module is ever unloaded. A graph may hold its kernels, and waiting for those that are queued
// would end a capture in any thread.
#include "runtime/cuda/modules.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/kernel.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct LoadedModule {
  LoadedModule *on_next_device;
  const Device *device;
  void *handle;
  void *functions[]; // by kernel, and then by form
};

// Readers go without it: a module or a function is published whole, and then never changes.
static pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;

static const DeviceImage *images_of(const DeviceModule *module) {
  return (const DeviceImage *)(module + 1);
}

static Text arch_name(int32_t arch, bool is_ptx) {
  Text text = {"the simulator"};
  if (arch != SIMULATOR_ARCH)
    (void)snprintf(text.chars, sizeof text.chars, "sm_%d%s", arch, is_ptx ? " and later" : "");
  return text;
}

static OpsmithStatus no_code(const Call *call, const DeviceModule *module, int32_t arch) {
  Text known = {""};
  for (int32_t i = 0; i < module->image_count; ++i)
    opsmith_rt_append(known.chars, sizeof known.chars, "%s%s", i ? ", " : "",
                      arch_name(images_of(module)[i].arch, images_of(module)[i].is_ptx).chars);
  return opsmith_rt_fail(call, OPSMITH_ERROR_UNSUPPORTED,
                         "cuda:%d is %s, and the library has code only for %s; see --cuda-arch",
                         call->device.device_id, arch_name(arch, false).chars, known.chars);
}

// ZSTD_decompress. Only a library that has compressed images is linked with it.
__attribute__((weak, visibility("hidden"))) size_t opsmith_rt_decompress(void *to, size_t capacity,
                                                                         const void *from,
                                                                         size_t size);

// Returns the driver's error. The driver keeps its own copy of the image.
static int load_image(const Driver *driver, const DeviceModule *module, DeviceImage image,
                      void **handle) {
  const char *stored = (const char *)module + image.offset;
  if (!image.compressed_bytes)
    return driver->cuModuleLoadData(handle, stored);
  void *whole = malloc(image.bytes);
  // The frame is the compiler's own, so decompressing it can fail only for want of memory.
  bool is_whole = whole && opsmith_rt_decompress(whole, image.bytes, stored,
                                                 image.compressed_bytes) == (size_t)image.bytes;
  int error = is_whole ? driver->cuModuleLoadData(handle, whole) : DRIVER_OUT_OF_MEMORY;
  free(whole);
  return error;
}

// A driver refuses a cubin from a newer Toolkit than its own, and can still take the PTX after it.
static OpsmithStatus load_best_image(const Call *call, const DeviceModule *module, void **handle) {
  const Driver *driver = call->gpu->driver;
  int32_t arch = opsmith_rt_arch_of(driver, call->gpu->handle);
  int error = 0;
  for (int32_t i = 0; i < module->image_count; ++i) {
    DeviceImage image = images_of(module)[i];
    if (image.arch > arch || (!image.is_ptx && image.arch / 10 != arch / 10))
      continue;
    error = load_image(driver, module, image, handle);
    if (!error)
      return OPSMITH_OK;
  }
  return error ? opsmith_rt_check(call, error, "load the kernels") : no_code(call, module, arch);
}

static LoadedModule *on_device(LoadedModule **loaded, const Device *device) {
  LoadedModule *each = __atomic_load_n(loaded, __ATOMIC_ACQUIRE);
  while (each && each->device != device)
    each = each->on_next_device;
  return each;
}

static OpsmithStatus add_module(const Call *call, const DeviceModule *module,
                                LoadedModule **loaded) {
  LoadedModule *added = calloc(1, sizeof *added + sizeof(void *) * FORMS * module->kernel_count);
  if (!added)
    return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY, "there is no memory to load the kernels");
  OpsmithStatus status = load_best_image(call, module, &added->handle);
  if (status) {
    free(added);
    return status;
  }
  added->device = call->gpu;
  added->on_next_device = *loaded;
  __atomic_store_n(loaded, added, __ATOMIC_RELEASE);
  return OPSMITH_OK;
}

static OpsmithStatus add_function(const Call *call, LoadedModule *module, const char *name,
                                  int64_t number, int32_t form) {
  size_t size = strlen(name) + strlen(form_suffixes[form]) + 1;
  char *symbol = malloc(size);
  if (!symbol)
    return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY, "there is no memory to load the kernels");
  (void)snprintf(symbol, size, "%s%s", name, form_suffixes[form]);
  void *function = NULL;
  int error = call->gpu->driver->cuModuleGetFunction(&function, module->handle, symbol);
  free(symbol);
  if (!error)
    __atomic_store_n(&module->functions[number * FORMS + form], function, __ATOMIC_RELEASE);
  return opsmith_rt_check(call, error, "load a kernel");
}

static void *known_function(LoadedModule *module, int64_t number, int32_t form) {
  return module ? __atomic_load_n(&module->functions[number * FORMS + form], __ATOMIC_ACQUIRE)
                : NULL;
}

OpsmithStatus opsmith_rt_find_function(const Call *call, const DeviceModule *module,
                                       LoadedModule **loaded, const char *name, int64_t number,
                                       int32_t form, void **function) {
  *function = known_function(on_device(loaded, call->gpu), number, form);
  if (*function)
    return OPSMITH_OK;

  // Loading puts nothing in a stream, so it may happen while a graph is being captured.
  int mode = STREAM_CAPTURE_MODE_RELAXED;
  call->gpu->driver->cuThreadExchangeStreamCaptureMode(&mode);
  pthread_mutex_lock(&modules_lock);
  OpsmithStatus status =
      on_device(loaded, call->gpu) ? OPSMITH_OK : add_module(call, module, loaded);
  if (!status)
    status = add_function(call, on_device(loaded, call->gpu), name, number, form);
  pthread_mutex_unlock(&modules_lock);
  call->gpu->driver->cuThreadExchangeStreamCaptureMode(&mode);
  *function = known_function(on_device(loaded, call->gpu), number, form);
  return status;
}
