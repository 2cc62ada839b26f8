// Writes a tensor's view, or a list item's sizes, to the slots that generated code reads.
#include "runtime/core/frame.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/tensor.h"

// The stride of a dimension of size 1 may be anything, and so may wrap.
static void bind_view(int64_t *frame, const Binding *binding, const DLTensor *tensor,
                      const int64_t *strides, int32_t packs) {
  int64_t *slots = frame + binding->slot, width = tensor->dtype.bits / 8;
  Places places = places_of(frame, binding, tensor->ndim, packs);
  slots[TENSOR_DATA] = (intptr_t)first_element(tensor);
  slots += TENSOR_DIMS;
  int32_t missing = missing_dims(binding, tensor, packs);
  for (int32_t i = 0; i < binding->named_rank; ++i, slots += 2)
    slots[1] = !packs && binding->stretches && slots[0] == 1
                   ? 0
                   : wrapping_product(strides[dim_of(binding, &places, i) - missing], width);
  // Shapes are aligned at their ends. A missing dimension, or one of size 1, repeats.
  for (int32_t p = 0; p < packs; ++p, slots += OPSMITH_MAX_RANK) {
    int64_t rank = frame[binding->packs[p].slot + PACK_RANK], start = places.start[p];
    for (int64_t i = 0, dim = start + places.rank[p] - rank; i < rank; ++i, ++dim)
      slots[i] = dim < start || tensor->shape[dim] == 1 ? 0 : wrapping_product(strides[dim], width);
  }
}

void opsmith_rt_bind_view(int64_t *frame, const Binding *binding, const DLTensor *tensor,
                          const int64_t *strides) {
  WITH_PACKS(binding, bind_view, frame, binding, tensor, strides);
}

void opsmith_rt_select_item(const Call *call, int64_t *frame, int32_t parameter, int64_t item) {
  const Binding *binding = &call->table->bindings[parameter];
  int32_t number = binding->list.each_owner;
  if (number < 0)
    return;
  const Binding *owner = &call->table->bindings[number];
  int64_t *each = frame + binding->list.each_slot;
  if (owner->about.kind == OPSMITH_PARAMETER_SIZES) {
    each[EACH_VALUE] = frame[owner->list.length_slot] ? sizes_of(call, owner)[item] : 0;
  } else {
    const DLTensor *tensor = &call->items[number][item];
    Places places = places_of(frame, owner, tensor->ndim, owner->pack_count);
    if (owner->list.each_dim >= 0) {
      each[EACH_VALUE] = tensor->shape[dim_of(owner, &places, owner->list.each_dim)];
    } else {
      each[PACK_RANK] = places.rank[0];
      each[PACK_COUNT] = 1;
      for (int32_t i = 0; i < places.rank[0]; ++i)
        each[PACK_DIMS + i] = tensor->shape[places.start[0] + i];
      (void)opsmith_rt_multiply_dims(each + PACK_DIMS, each[PACK_RANK], each + PACK_COUNT);
    }
  }
  if (binding->list.each_dim >= 0)
    frame[binding->slot + TENSOR_DIMS + 2 * (int64_t)binding->list.each_dim] = each[EACH_VALUE];
}
