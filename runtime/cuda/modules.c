// Loads each module once on each device that uses it, and launches its functions.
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

// Only writers take this lock: a module or a function is published whole, and then never changes.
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

// lzma_stream_buffer_decode, which returns 0 on success. Only a library that has compressed images
// is linked with it.
__attribute__((weak, visibility("hidden"))) int
opsmith_rt_decompress(uint64_t *most_memory, uint32_t flags, const void *allocator,
                      const void *from, size_t *read, size_t size, void *to, size_t *written,
                      size_t capacity);

// What the driver's PTX compiler says about an image that it refuses.
typedef struct Log {
  char chars[OPSMITH_MESSAGE_SIZE];
} Log;

static int load_with_log(const Driver *driver, const void *image, void **handle, Log *log) {
  int options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log->chars, (void *)(sizeof log->chars - 1)};
  *log = (Log){""};
  return driver->cuModuleLoadDataEx(handle, image, 2, options, values);
}

// Returns the driver's error. The driver keeps its own copy of the image.
static int load_image(const Driver *driver, const DeviceModule *module, DeviceImage image,
                      void **handle, Log *log) {
  const char *stored = (const char *)module + image.offset;
  if (!image.compressed_bytes)
    return load_with_log(driver, stored, handle, log);
  void *whole = malloc(image.bytes);
  uint64_t most_memory = UINT64_MAX;
  size_t read = 0, written = 0;
  // The stream is the compiler's own, so decompressing it can fail only for want of memory.
  bool is_whole =
      whole && !opsmith_rt_decompress(&most_memory, 0, NULL, stored, &read, image.compressed_bytes,
                                      whole, &written, image.bytes);
  int error = is_whole ? load_with_log(driver, whole, handle, log) : DRIVER_OUT_OF_MEMORY;
  free(whole);
  return error;
}

// A driver refuses a cubin from a newer Toolkit than its own, and can still take the PTX after it.
static OpsmithStatus load_best_image(const Call *call, const DeviceModule *module, void **handle) {
  const Driver *driver = call->gpu->driver;
  int32_t arch = opsmith_rt_arch_of(driver, call->gpu->handle);
  int error = 0;
  Log log = {""};
  for (int32_t i = 0; i < module->image_count; ++i) {
    DeviceImage image = images_of(module)[i];
    if (image.arch > arch || (!image.is_ptx && image.arch / 10 != arch / 10))
      continue;
    error = load_image(driver, module, image, handle, &log);
    if (!error)
      return OPSMITH_OK;
  }
  if (!error)
    return no_code(call, module, arch);
  OpsmithStatus status = opsmith_rt_check(call, error, "load the kernels");
  if (call->context && log.chars[0])
    opsmith_rt_append(call->context->message, OPSMITH_MESSAGE_SIZE, "; its compiler says: %s",
                      log.chars);
  return status;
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
                                  const int64_t *kernel, int32_t form) {
  size_t size = strlen(name) + strlen(form_suffixes[form]) + 1;
  char *symbol = malloc(size);
  if (!symbol)
    return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY, "there is no memory to load the kernels");
  (void)snprintf(symbol, size, "%s%s", name, form_suffixes[form]);
  void *function = NULL;
  int error = call->gpu->driver->cuModuleGetFunction(&function, module->handle, symbol);
  free(symbol);
  if (!error && kernel[KERNEL_DYNAMIC_BYTES])
    error = call->gpu->driver->cuFuncSetAttribute(
        function, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)kernel[KERNEL_DYNAMIC_BYTES]);
  if (!error)
    __atomic_store_n(&module->functions[kernel[KERNEL_NUMBER] * FORMS + form], function,
                     __ATOMIC_RELEASE);
  return opsmith_rt_check(call, error, "load a kernel");
}

static void *known_function(LoadedModule *module, int64_t number, int32_t form) {
  return module ? __atomic_load_n(&module->functions[number * FORMS + form], __ATOMIC_ACQUIRE)
                : NULL;
}

static OpsmithStatus find_function(const Call *call, const DeviceModule *module,
                                   LoadedModule **loaded, const char *name, const int64_t *kernel,
                                   int32_t form, void **function) {
  int64_t number = kernel[KERNEL_NUMBER];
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
    status = add_function(call, on_device(loaded, call->gpu), name, kernel, form);
  pthread_mutex_unlock(&modules_lock);
  call->gpu->driver->cuThreadExchangeStreamCaptureMode(&mode);
  *function = known_function(on_device(loaded, call->gpu), number, form);
  return status;
}

OpsmithStatus opsmith_rt_queue(const Call *call, const Launch *launch, int64_t *words) {
  void *function, *parameters[] = {words};
  OpsmithStatus status = find_function(call, launch->module, launch->loaded, launch->name,
                                       launch->kernel, launch->form, &function);
  if (status)
    return status;
  int error = call->gpu->driver->cuLaunchKernel(
      function, launch->blocks, 1, 1, block_threads(launch->kernel[KERNEL_TEAM]), 1, 1,
      launch->kernel[KERNEL_DYNAMIC_BYTES], stream_of(call), parameters, NULL);
  return opsmith_rt_check(call, error, "launch a kernel");
}
