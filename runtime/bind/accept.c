// Checks that an argument is well formed. The first tensor that has a type variable decides that
// variable's dtype.
#include "runtime/bind/accept.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include <inttypes.h>

OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type) {
  const Binding *binding = &call->table->bindings[parameter];
  int dtype = dtype_number(type);
  if (dtype < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE,
                           "'%s' has an unknown dtype (DLPack code %d, %d bits, %d lanes)",
                           NAME_OF(call, parameter), type.code, type.bits, type.lanes);
  int32_t variable = binding->variable;
  if (variable >= 0 && call->dtypes[variable] >= 0) {
    if (dtype == dtype_of(call, binding))
      return OPSMITH_OK;
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_TYPE, "'%s' must be %s %s '%s', got %s", NAME_OF(call, parameter),
        dtype_info[dtype_of(call, binding)].name, binding->form ? "to go with" : "like",
        call->table->bindings[call->dtype_owners[variable]].about.name, dtype_info[dtype].name);
  }
  uint32_t allowed = variable < 0 ? 1U << binding->dtype : call->table->variables[variable].allowed;
  if (!(allowed >> dtype & 1))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s%s, got %s",
                           NAME_OF(call, parameter), allowed & (allowed - 1) ? "one of " : "",
                           opsmith_rt_dtype_names(allowed).chars, dtype_info[dtype].name);
  if (variable >= 0) {
    call->dtypes[variable] = dtype;
    call->dtype_owners[variable] = parameter;
  }
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_accept_integers(Call *call, int32_t parameter, const OpsmithValue *value,
                                         Integers *integers) {
  *integers = (Integers){&value->as.int64, 1};
  if (value->kind == OPSMITH_VALUE_INTS && value->as.ints.count >= 0 &&
      (value->as.ints.items || !value->as.ints.count))
    *integers = (Integers){value->as.ints.items, value->as.ints.count};
  else if (value->kind != OPSMITH_VALUE_INT && value->kind != OPSMITH_VALUE_UINT)
    return opsmith_rt_wrong_kind(call, parameter, "an integer or a list of them", value);
  else if (value->kind == OPSMITH_VALUE_UINT && value->as.uint64 > INT64_MAX)
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "'%s' = %" PRIu64 " overflows an index",
                           call->table->bindings[parameter].about.name, value->as.uint64);
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_accept_tensor(Call *call, int32_t parameter, const DLTensor *tensor) {
  call->tensors[parameter] = tensor;
  call->device_types |= (int32_t)tensor->device.device_type ^ kDLCPU;
  if (tensor->ndim < 0 || tensor->ndim > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have a rank from 0 to %d, got %d",
                           NAME_OF(call, parameter), OPSMITH_MAX_RANK, tensor->ndim);
  if (tensor->ndim && !tensor->shape)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has rank %d, but its shape is NULL",
                           NAME_OF(call, parameter), tensor->ndim);
  return opsmith_rt_bind_dtype(call, parameter, tensor->dtype);
}
