// Moves shapes between tensors and the frame, and checks ranks and packs, which all ops have in
// common. How the named sizes relate is left to the op's generated `solve`.
#include "runtime/bind/shapes.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include <inttypes.h>

//===--- Packs ------------------------------------------------------------===//

static bool fits_pack(const int64_t *pack, const int64_t *dims, int64_t rank, bool broadcasts) {
  int64_t shift = pack[PACK_RANK] - rank;
  if (shift && !broadcasts)
    return false;
  for (int64_t i = 0; i < rank; ++i) {
    int64_t expected = i + shift < 0 ? 1 : pack[PACK_DIMS + i + shift];
    if (dims[i] != expected && !(broadcasts && dims[i] == 1))
      return false;
  }
  return true;
}

bool opsmith_rt_widen_pack(int64_t *pack, const int64_t *dims, int64_t rank) {
  int64_t *own = pack + PACK_DIMS;
  int64_t added = rank - pack[PACK_RANK];
  if (added > 0) {
    memmove(own + added, own, pack[PACK_RANK] * sizeof *own);
    memcpy(own, dims, added * sizeof *own);
    pack[PACK_RANK] = rank;
  }
  own += pack[PACK_RANK] - rank;
  for (int64_t i = 0; i < rank; ++i)
    if (own[i] == 1)
      own[i] = dims[i];
  return fits_pack(pack, dims, rank, true);
}

// Sets a pack's shape from the tensor's dimensions, or widens it by broadcasting. A size that does
// not broadcast is left for `opsmith_rt_check_packs` to report.
static OpsmithStatus shape_pack(Call *call, int32_t parameter, const PackUse *use, int32_t start,
                                int32_t rank) {
  const DLTensor *tensor = call->tensors[parameter];
  int64_t *pack = call->frame + use->slot;
  if (use->role == PACK_DEFINES) {
    pack[PACK_RANK] = rank;
    for (int32_t i = 0; i < rank; ++i)
      pack[PACK_DIMS + i] = tensor->shape[start + i];
  } else if (rank) {
    (void)opsmith_rt_widen_pack(pack, tensor->shape + start, rank);
  }
  pack[PACK_COUNT] = 1;
  if (opsmith_rt_multiply_dims(pack + PACK_DIMS, pack[PACK_RANK], pack + PACK_COUNT))
    return OPSMITH_OK;
  return opsmith_rt_fail(
      call, OPSMITH_ERROR_OVERFLOW, "the element count of '%s' overflows: its shape is %s",
      NAME_OF(call, parameter), opsmith_rt_shape_text(as_passed(call, parameter)).chars);
}

OpsmithStatus opsmith_rt_check_packs(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  Places places = places_of(call->frame, binding, tensor->ndim, binding->pack_count);
  for (int32_t p = 0; p < binding->pack_count; ++p) {
    const PackUse *use = &binding->packs[p];
    const int64_t *pack = call->frame + use->slot;
    const int64_t *dims = places.rank[p] ? tensor->shape + places.start[p] : NULL;
    bool broadcasts = use->role >= PACK_JOINS;
    if (!fits_pack(pack, dims, places.rank[p], broadcasts))
      return opsmith_rt_fail(
          call, OPSMITH_ERROR_SHAPE, "'%s' has shape %s, and '%s' has shape %s: %s does not %s %s",
          NAME_OF(call, parameter), opsmith_rt_shape_text(as_passed(call, parameter)).chars,
          NAME_OF(call, use->owner), opsmith_rt_shape_text(as_passed(call, use->owner)).chars,
          opsmith_rt_tuple(dims, places.rank[p]).chars, broadcasts ? "broadcast to" : "equal",
          opsmith_rt_tuple(pack + PACK_DIMS, pack[PACK_RANK]).chars);
  }
  return OPSMITH_OK;
}

// Reads an `axis` argument, which says where the tensor's first pack ends, and so gives that pack
// its rank.
ASIDE static OpsmithStatus place_axis(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                      uint64_t given) {
  const Binding *binding = &call->table->bindings[parameter];
  AxisUse use = binding->axis;
  const Binding *axis = &call->table->bindings[use.parameter];
  const OpsmithValue *value = given_or_default(call, use.parameter, arguments, given);
  if (value->kind != OPSMITH_VALUE_INT && value->kind != OPSMITH_VALUE_UINT)
    return opsmith_rt_wrong_kind(call, use.parameter, "an integer", value);
  int64_t packed = call->tensors[parameter]->ndim - binding->named_rank;
  int64_t rank = packed + use.named_rank, number = value->as.int64;
  int64_t counted = number < 0 && value->kind == OPSMITH_VALUE_INT ? number + rank : number;
  if (counted < use.position || counted > use.position + packed) {
    int64_t last = use.position + packed;
    Text range = {""};
    opsmith_rt_append(range.chars, sizeof range.chars, "from %" PRId64 " to ", use.position - rank);
    if (last - rank + 1 < use.position)
      opsmith_rt_append(range.chars, sizeof range.chars, "%" PRId64 ", or from %d to ", last - rank,
                        use.position);
    return opsmith_rt_fail(call, OPSMITH_ERROR_INDEX,
                           "'%s' must be %s%" PRId64 ", got %" PRId64 ", where '%s' has shape %s",
                           axis->about.name, range.chars, last, number, NAME_OF(call, parameter),
                           opsmith_rt_shape_text(call->tensors[parameter]).chars);
  }
  call->frame[binding->packs[0].slot + PACK_RANK] = counted - use.position;
  return OPSMITH_OK;
}

//===--- Whole shapes -----------------------------------------------------===//

static OpsmithStatus bind_shape(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                uint64_t given, int32_t packs) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  int64_t least = binding->named_rank;
  if (packs > 1 && binding->axis.parameter < 0)
    least += call->frame[binding->packs[0].slot + PACK_RANK];
  if (packs ? tensor->ndim < least
            : tensor->ndim != least && !(binding->stretches && tensor->ndim < least))
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' must have %s%" PRId64 " dimension(s) to be %s, got shape %s",
                           NAME_OF(call, parameter),
                           packs                ? "at least "
                           : binding->stretches ? "at most "
                                                : "",
                           least, binding->about.type,
                           opsmith_rt_shape_text(as_passed(call, parameter)).chars);
  if (has_negative_size(tensor))
    return opsmith_rt_negative_size(call, parameter, tensor);
  OpsmithStatus status = packs < 2 || binding->axis.parameter < 0
                             ? OPSMITH_OK
                             : place_axis(call, parameter, arguments, given);
  if (status)
    return status;

  Places places = places_of(call->frame, binding, tensor->ndim, packs);
  int64_t *extent = call->frame + binding->slot + TENSOR_DIMS;
  int32_t missing = missing_dims(binding, tensor, packs);
  for (int32_t i = 0; i < binding->named_rank; ++i, extent += 2)
    *extent = i < missing ? 1 : tensor->shape[dim_of(binding, &places, i) - missing];
  for (int32_t p = 0; !status && p < packs; ++p)
    if (binding->packs[p].role == PACK_DEFINES || binding->packs[p].role == PACK_JOINS)
      status = shape_pack(call, parameter, &binding->packs[p], places.start[p], places.rank[p]);
  return status;
}

OpsmithStatus opsmith_rt_bind_shape(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                    uint64_t given) {
  return WITH_PACKS(&call->table->bindings[parameter], bind_shape, call, parameter, arguments,
                    given);
}

static int32_t rank_in_frame(const Call *call, const Binding *binding, int32_t packs) {
  int64_t rank = binding->named_rank;
  for (int32_t p = 0; p < packs; ++p)
    rank += call->frame[binding->packs[p].slot + PACK_RANK];
  return (int32_t)rank;
}

OpsmithStatus opsmith_rt_expected_shape(Call *call, int32_t parameter, OpsmithShape *shape) {
  const Binding *binding = &call->table->bindings[parameter];
  shape->rank = rank_in_frame(call, binding, binding->pack_count);
  if (shape->rank > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' would have rank %d, and the limit is %d", binding->about.name,
                           shape->rank, OPSMITH_MAX_RANK);
  shape->item_count = -1;
  shape->reserved = 0;
  Places places = places_of(call->frame, binding, shape->rank, binding->pack_count);
  const int64_t *extent = call->frame + binding->slot + TENSOR_DIMS;
  for (int32_t i = 0; i < binding->named_rank; ++i, extent += 2)
    shape->dims[dim_of(binding, &places, i)] = *extent;
  for (int32_t p = 0; p < binding->pack_count; ++p)
    for (int32_t i = 0; i < places.rank[p]; ++i)
      shape->dims[places.start[p] + i] = call->frame[binding->packs[p].slot + PACK_DIMS + i];
  if (binding->arrangement.kind && shape->rank)
    memcpy(shape->dims, as_passed(call, binding->arrangement.first)->shape,
           shape->rank * sizeof *shape->dims);
  shape->dtype = dtype_info[dtype_of(call, binding)].dlpack;

  int64_t bytes = shape->dtype.bits / 8;
  if (opsmith_rt_multiply_dims(shape->dims, shape->rank, &bytes))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW,
                         "the byte count of '%s' overflows: its shape is %s", binding->about.name,
                         opsmith_rt_tuple(shape->dims, shape->rank).chars);
}

// Whether the tensor has the shape that is in the frame, and a byte count that fits.
static bool has_expected_shape(const Call *call, const Binding *binding, const DLTensor *tensor,
                               int32_t packs) {
  if (tensor->ndim != rank_in_frame(call, binding, packs))
    return false;
  Places places = places_of(call->frame, binding, tensor->ndim, packs);
  const int64_t *extent = call->frame + binding->slot + TENSOR_DIMS;
  int64_t differs = 0, bytes = tensor->dtype.bits / 8;
  for (int32_t i = 0; i < binding->named_rank; ++i, extent += 2)
    differs |= *extent ^ tensor->shape[dim_of(binding, &places, i)];
  for (int32_t p = 0; p < packs; ++p)
    for (int32_t i = 0; i < places.rank[p]; ++i)
      differs |=
          call->frame[binding->packs[p].slot + PACK_DIMS + i] ^ tensor->shape[places.start[p] + i];
  return !differs && opsmith_rt_multiply_dims(tensor->shape, tensor->ndim, &bytes);
}

COLD static OpsmithStatus wrong_shape(Call *call, int32_t parameter) {
  OpsmithShape expected = {0};
  OpsmithStatus status = opsmith_rt_expected_shape(call, parameter, &expected);
  if (status)
    return status;
  return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have shape %s, got %s",
                         NAME_OF(call, parameter),
                         opsmith_rt_tuple(expected.dims, expected.rank).chars,
                         opsmith_rt_shape_text(call->tensors[parameter]).chars);
}

OpsmithStatus opsmith_rt_check_shape(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  return WITH_PACKS(binding, has_expected_shape, call, binding, call->tensors[parameter])
             ? OPSMITH_OK
             : wrong_shape(call, parameter);
}
