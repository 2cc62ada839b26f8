// Decides which device a call runs on: the one that all its tensors are on.
#include "runtime/bind/place.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"

OpsmithStatus opsmith_rt_choose_device(Call *call) {
  int32_t first = -1;
  for (uint64_t left = operands_of(call); left; left &= left - 1) {
    int32_t i = __builtin_ctzll(left);
    const DLTensor *items = items_of(call, i);
    for (int64_t item = 0; item < count_of(call, i); ++item) {
      DLDevice own = opsmith_rt_device_of(&items[item]);
      if (first < 0) {
        first = i;
        call->device = own;
      }
      bool is_known = own.device_type == kDLCPU || own.device_type == kDLCUDA;
      if (is_known && own.device_type == call->device.device_type &&
          own.device_id == call->device.device_id)
        continue;
      Text first_name = opsmith_rt_name(call, first);
      call->tensors[i] = &items[item];
      if (!is_known)
        return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE,
                               "'%s' must be on the CPU or a CUDA device, got %s", NAME_OF(call, i),
                               opsmith_rt_device_name(own).chars);
      return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE, "'%s' is on %s, but '%s' is on %s",
                             first_name.chars, opsmith_rt_device_name(call->device).chars,
                             NAME_OF(call, i), opsmith_rt_device_name(own).chars);
    }
  }
  return OPSMITH_OK;
}
