// Decides which device a call runs on: the one that all its tensors are on.
#include "runtime/call.h"

// Pinned memory is the CPU's, and managed memory its GPU's.
static DLDevice device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost)
    return (DLDevice){kDLCPU, 0};
  return (DLDevice){type == kDLCUDAManaged ? kDLCUDA : type, tensor->device.device_id};
}

static Text device_name(DLDevice device) {
  Text text = {""};
  if (device.device_type == kDLCPU)
    return (Text){"the CPU"};
  opsmith_rt_append(text.chars, sizeof text.chars, "cuda:%d", device.device_id);
  return text;
}

OpsmithStatus opsmith_rt_choose_device(Call *call, uint64_t tensors) {
  int32_t first = __builtin_ctzll(tensors);
  call->device = device_of(call->tensors[first]);
  for (; tensors; tensors &= tensors - 1) {
    int32_t i = __builtin_ctzll(tensors);
    DLDevice own = device_of(call->tensors[i]);
    if (own.device_type != kDLCPU && own.device_type != kDLCUDA)
      return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE,
                             "'%s' must be on the CPU or a CUDA device, got DLPack device type %d",
                             name_of(call, i), (int)own.device_type);
    if (own.device_type != call->device.device_type || own.device_id != call->device.device_id)
      return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE, "'%s' is on %s, but '%s' is on %s",
                             name_of(call, first), device_name(call->device).chars,
                             name_of(call, i), device_name(own).chars);
  }
  return OPSMITH_OK;
}
