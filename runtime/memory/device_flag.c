// The flag through which a GPU kernel reports a failure that depends on data, such as a loaded
// index out of range. It lives in the call's scratch.
#include "runtime/core/call.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/memory.h"
#include "runtime/memory/scratch.h"

int32_t opsmith_rt_lower_flag(int64_t *frame) {
  static const int64_t zero = 0;
  Call *call = call_of(frame);
  OpsmithStatus status = call->scratch
                             ? OPSMITH_OK
                             : opsmith_rt_allocate(call, sizeof zero, true, (void *)&call->scratch);
  return status ? status : opsmith_rt_device_copy(call, call->scratch, &zero, sizeof zero);
}

int32_t opsmith_rt_await_flag(int64_t *frame) {
  Call *call = call_of(frame);
  return opsmith_rt_transfer(call, &call->flag, call->scratch, sizeof call->flag);
}

int64_t opsmith_rt_flag(int64_t *frame) { return call_of(frame)->flag; }
