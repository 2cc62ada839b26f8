// A GPU's memory, and the only waits that a call makes.
#include "runtime/cuda/memory.h"
#include "runtime/core/call.h"
#include "runtime/cuda/device.h"

OpsmithStatus opsmith_rt_device_allocate(const Call *call, int64_t bytes, void **memory) {
  int error = call->gpu->driver->cuMemAllocAsync(memory, bytes, stream_of(call));
  if (error)
    *memory = NULL;
  return error == DRIVER_OUT_OF_MEMORY ? OPSMITH_OK
                                       : opsmith_rt_check(call, error, "allocate scratch memory");
}

void opsmith_rt_device_release(const Call *call, void *memory) {
  call->gpu->driver->cuMemFreeAsync(memory, stream_of(call));
}

OpsmithStatus opsmith_rt_device_copy(const Call *call, void *to, const void *from, size_t bytes) {
  return opsmith_rt_check(call, call->gpu->driver->cuMemcpyAsync(to, from, bytes, stream_of(call)),
                          "copy memory");
}

OpsmithStatus opsmith_rt_transfer(Call *call, void *to, const void *from, size_t bytes) {
  OpsmithStatus status = opsmith_rt_device_copy(call, to, from, bytes);
  return status ? status
                : opsmith_rt_check(call, call->gpu->driver->cuStreamSynchronize(stream_of(call)),
                                   "finish the work in its stream");
}

OpsmithStatus opsmith_rt_find_waiting(const Call *call, Waiting *waiting) {
  *waiting = WAITING_FORBIDDEN;
  if (call->context && call->context->flags & OPSMITH_CONTEXT_FLAG_NO_WAIT)
    return OPSMITH_OK;
  int capture = 0, error = call->gpu->driver->cuStreamIsCapturing(stream_of(call), &capture);
  *waiting = capture ? WAITING_CAPTURED : WAITING_ALLOWED;
  return opsmith_rt_check(call, error, "tell whether its stream is being captured");
}
