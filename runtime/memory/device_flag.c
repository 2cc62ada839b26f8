// The flag through which a GPU kernel reports a failure that depends on data, such as a loaded
// index out of range. A call that may wait has a flag of its own, and reads it back.
#include "runtime/core/call.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/replays.h"
#include "runtime/memory/scratch.h"

int32_t opsmith_rt_lower_flag(int64_t *frame, int32_t status) {
  static const int32_t zero = 0;
  Call *call = call_of(frame);
  DeviceFlag *flag = &call->flag;
  *flag = (DeviceFlag){flag->memory, NULL, 1, 0};
  Waiting waiting;
  OpsmithStatus own = opsmith_rt_find_waiting(call, &waiting);
  if (own || waiting == WAITING_FORBIDDEN)
    return own;
  if (waiting == WAITING_CAPTURED)
    return opsmith_rt_flag_for_replays(call, (OpsmithStatus)status);
  if (!flag->memory)
    own = opsmith_rt_allocate(call, sizeof zero, true, (void *)&flag->memory);
  flag->address = flag->memory;
  return own ? own : opsmith_rt_device_copy(call, flag->memory, &zero, sizeof zero);
}

void *opsmith_rt_flag_address(int64_t *frame) { return call_of(frame)->flag.address; }

int32_t opsmith_rt_flag_value(int64_t *frame) { return call_of(frame)->flag.value; }

int32_t opsmith_rt_await_flag(int64_t *frame) {
  Call *call = call_of(frame);
  DeviceFlag *flag = &call->flag;
  if (!flag->address || flag->address != flag->memory)
    return OPSMITH_OK;
  return opsmith_rt_transfer(call, &flag->outcome, flag->memory, sizeof flag->outcome);
}

int64_t opsmith_rt_flag(int64_t *frame) { return call_of(frame)->flag.outcome; }
