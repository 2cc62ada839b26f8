// A GPU's memory, and the only waits that a call makes.
#include "runtime/cuda/memory.h"
#include "runtime/core/call.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/kernel.h"

void *opsmith_rt_device_allocate(const Call *call, int64_t bytes) {
  void *memory = NULL;
  return call->gpu->driver->cuMemAllocAsync(&memory, bytes, stream_of(call)) ? NULL : memory;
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

int32_t opsmith_rt_may_wait(int64_t *frame) {
  const Call *call = call_of(frame);
  int capture = 0;
  return !(call->context && call->context->flags & OPSMITH_CONTEXT_FLAG_NO_WAIT) &&
         !call->gpu->driver->cuStreamIsCapturing(stream_of(call), &capture) && !capture;
}
