// Binds lists. An input's first item gives the frame its sizes, as a plain tensor would, and then
// every item must have the shape that the frame holds. Only an `each` size or pack may differ: the
// first list that has it decides it, item by item.
#include "runtime/bind/lists.h"
#include "runtime/bind/accept.h"
#include "runtime/bind/shapes.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include "runtime/memory/scratch.h"
#include <inttypes.h>

static OpsmithStatus bind_length(Call *call, int32_t parameter, int64_t count) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *length = call->frame + binding->list.length_slot;
  length[LENGTH_RUN_FIRST] = 0;
  if (binding->list.length_owner == parameter)
    *length = count;
  if (count == *length)
    return OPSMITH_OK;
  Text like = {""};
  if (binding->list.length_owner >= 0)
    opsmith_rt_append(like.chars, sizeof like.chars, " like '%s'",
                      call->table->bindings[binding->list.length_owner].about.name);
  return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                         "'%s' must have %" PRId64 " item(s)%s, got %" PRId64, binding->about.name,
                         *length, like.chars, count);
}

static OpsmithStatus add_to_sum(Call *call, const Binding *binding, int64_t size) {
  int64_t *sum = call->frame + binding->list.sum_slot;
  if (!__builtin_add_overflow(*sum, size, sum))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "the sum of the sizes in '%s' overflows",
                         binding->about.name);
}

static OpsmithStatus bind_sizes(Call *call, int32_t parameter, const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  const int64_t *sizes = value->as.ints.items;
  int64_t count = value->as.ints.count;
  if (value->kind != OPSMITH_VALUE_INTS || count < 0 || (count && !sizes))
    return opsmith_rt_wrong_kind(call, parameter, "a list of integers", value);
  OpsmithStatus status = bind_length(call, parameter, count);
  // Each run reads its size again, after others have written, and an output may hold the caller's.
  if (!status && count && !call->infers) {
    int64_t *copy;
    status =
        opsmith_rt_allocate_records(call, count > INT64_MAX / 8 ? -1 : count * 8, (void *)&copy);
    sizes = status ? NULL : memcpy(copy, sizes, count * sizeof *copy);
  }
  call->frame[binding->slot] = (intptr_t)sizes;
  call->frame[binding->list.sum_slot] = 0;
  for (int64_t i = 0; !status && i < count; ++i)
    status = sizes[i] >= 0 ? add_to_sum(call, binding, sizes[i])
                           : opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                                             "'%s[%" PRId64 "]' must not be negative, got %" PRId64,
                                             binding->about.name, i, sizes[i]);
  return status;
}

OpsmithStatus opsmith_rt_bind_list(Call *call, int32_t parameter, const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  if (binding->about.kind == OPSMITH_PARAMETER_SIZES)
    return bind_sizes(call, parameter, value);
  const DLTensor *items = call->items[parameter] = value->as.tensor_list.items;
  int64_t count = value->as.tensor_list.count;
  if (value->kind != OPSMITH_VALUE_TENSOR_LIST || count < 0 || (count && !items))
    return opsmith_rt_wrong_kind(call, parameter, "a list of tensors", value);
  OpsmithStatus status = bind_length(call, parameter, count);
  if (status || parameter >= call->op->parameter_count)
    return status;
  if (!count)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                           "'%s' is empty, and needs an item to give its dtype and shape",
                           binding->about.name);
  return opsmith_rt_accept_tensor(call, parameter, items);
}

// An item that gives an `each` size or pack its value must have the dimensions to read it from.
static OpsmithStatus check_decider(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *item = call->tensors[parameter];
  bool is_pack = binding->list.each_dim < 0;
  int32_t rank = is_pack ? binding->named_rank : call->items[parameter]->ndim;
  if (is_pack ? item->ndim < rank : item->ndim != rank)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' must have %s%d dimension(s), got shape %s",
                           NAME_OF(call, parameter), is_pack ? "at least " : "", rank,
                           opsmith_rt_shape_text(item).chars);
  return has_negative_size(item) ? opsmith_rt_negative_size(call, parameter, item) : OPSMITH_OK;
}

// Whether two items share their shape array, dtype and kind of device, so that one check serves
// both.
static bool is_twin(const DLTensor *a, const DLTensor *b) {
  return a->shape == b->shape && a->ndim == b->ndim &&
         a->device.device_type == b->device.device_type &&
         memcmp(&a->dtype, &b->dtype, sizeof a->dtype) == 0;
}

OpsmithStatus opsmith_rt_check_items(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *items = call->items[parameter];
  bool decides = binding->list.each_owner == parameter;
  bool sums = decides && binding->list.each_dim >= 0;
  if (sums)
    call->frame[binding->list.sum_slot] = 0;
  OpsmithStatus status = OPSMITH_OK;
  for (int64_t i = 0; !status && i < count_of(call, parameter); ++i) {
    if (i && binding->list.each_owner < 0 && is_twin(&items[i], &items[i - 1]))
      continue;
    status = opsmith_rt_accept_tensor(call, parameter, &items[i]);
    if (!status && decides)
      status = check_decider(call, parameter);
    if (status)
      return status;
    opsmith_rt_select_item(call, call->frame, parameter, i);
    status = opsmith_rt_check_shape(call, parameter);
    if (!status && sums)
      status = add_to_sum(call, binding, call->frame[binding->list.each_slot + EACH_VALUE]);
  }
  call->tensors[parameter] = call->items[parameter];
  return status;
}
