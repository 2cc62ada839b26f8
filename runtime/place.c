// Decides which device a call runs on: the one that all its tensors are on.
#include "runtime/call.h"

// Pinned memory is the CPU's, and managed memory its GPU's.
DLDevice opsmith_rt_device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost)
    return (DLDevice){kDLCPU, 0};
  return (DLDevice){type == kDLCUDAManaged ? kDLCUDA : type, tensor->device.device_id};
}

Text opsmith_rt_device_name(DLDevice device) {
  Text text = {""};
  if (device.device_type == kDLCPU)
    return (Text){"the CPU"};
  if (device.device_type == kDLCUDA)
    opsmith_rt_append(text.chars, sizeof text.chars, "cuda:%d", device.device_id);
  else
    opsmith_rt_append(text.chars, sizeof text.chars, "DLPack device type %d",
                      (int)device.device_type);
  return text;
}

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
