// Resolves a NumPy subscript to the shape and the strides of what it picks.
//
// Integers, slices, `...` and new axes make a view, the *hull*, in which the dimensions that arrays
// index are still whole. The arrays broadcast to a common shape, the *block*, in which a mask
// counts as a vector of its true elements. In `x[:, rows, columns]` the arrays stand together, so
// the block takes the place of their dimensions. In `x[rows, :, columns]` they do not, so it goes
// first. For that rule, an integer counts as an array.
#include "runtime/bind/subscript.h"
#include "runtime/bind/shapes.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include "runtime/memory/index_arrays.h"
#include <inttypes.h>

typedef struct Resolver {
  Call *call;
  const DLTensor *tensor;
  const int64_t *strides;
  int32_t parameter;
  const char *name; // the subscript's
  int32_t axis;     // the tensor's next
  bool overflow;
  int64_t block[PACK_SLOTS];
} Resolver;

#define REFUSE_PART(resolver, status, part, format, ...)                                           \
  opsmith_rt_fail((resolver)->call, status, "'%s[%d]' " format, (resolver)->name, part, __VA_ARGS__)

static bool is_mask(const DLTensor *array) { return dtype_number(array->dtype) == DTYPE_BOOL; }

static OpsmithStatus check_array(const Resolver *r, int32_t part, const DLTensor *array) {
  if (!array || array->ndim < 0 || array->ndim > OPSMITH_MAX_RANK || (array->ndim && !array->shape))
    return REFUSE_PART(r, OPSMITH_ERROR_TYPE, part,
                       "must be a tensor with a shape and a rank from 0 to %d", OPSMITH_MAX_RANK);
  int dtype = dtype_number(array->dtype);
  if (dtype < 0 || dtype > DTYPE_U64)
    return REFUSE_PART(r, OPSMITH_ERROR_INDEX, part, "must hold integers or bools, got %s",
                       dtype < 0 ? "an unknown dtype" : dtype_info[dtype].name);
  if (has_negative_size(array))
    return REFUSE_PART(r, OPSMITH_ERROR_SHAPE, part, "has a negative size: %s",
                       opsmith_rt_shape_text(array).chars);
  DLDevice own = opsmith_rt_device_of(array), target = opsmith_rt_device_of(r->tensor);
  if (own.device_type != kDLCPU && (own.device_type != kDLCUDA || target.device_type != kDLCUDA ||
                                    own.device_id != target.device_id))
    return REFUSE_PART(r, OPSMITH_ERROR_DEVICE, part, "is on %s, but '%s' is on %s",
                       opsmith_rt_device_name(own).chars, NAME_OF(r->call, r->parameter),
                       opsmith_rt_device_name(target).chars);
  if (is_mask(array) && (r->call->infers || r->call->op->result_count))
    return REFUSE_PART(r, OPSMITH_ERROR_VALUE, part, "is a mask, %s",
                       "but no result's shape may depend on data");
  return OPSMITH_OK;
}

// Checks each part by itself, and finds how many dimensions they leave to the ellipsis.
static OpsmithStatus survey(const Resolver *r, const OpsmithSubscriptPart *parts, int32_t count,
                            int32_t *spare) {
  int32_t used = 0, ellipses = 0;
  for (int32_t i = 0; i < count; ++i) {
    int32_t kind = parts[i].kind;
    if (parts[i].flags || kind < OPSMITH_PART_INTEGER || kind > OPSMITH_PART_ARRAY)
      return REFUSE_PART(r, OPSMITH_ERROR_TYPE, i, "has an unknown kind, %d, or flags", kind);
    if (kind == OPSMITH_PART_ELLIPSIS && ellipses++)
      return REFUSE_PART(r, OPSMITH_ERROR_INDEX, i, "is %s", "a second ellipsis");
    if (kind == OPSMITH_PART_SLICE && !parts[i].step)
      return REFUSE_PART(r, OPSMITH_ERROR_VALUE, i, "is %s", "a slice whose step is 0");
    OpsmithStatus status =
        kind == OPSMITH_PART_ARRAY ? check_array(r, i, parts[i].array) : OPSMITH_OK;
    if (status)
      return status;
    if (kind == OPSMITH_PART_ARRAY && is_mask(parts[i].array))
      used += parts[i].array->ndim;
    else
      used += kind != OPSMITH_PART_ELLIPSIS && kind != OPSMITH_PART_NEW_AXIS;
  }
  *spare = r->tensor->ndim - used;
  if (*spare >= 0)
    return OPSMITH_OK;
  return opsmith_rt_fail(r->call, OPSMITH_ERROR_INDEX,
                         "'%s' indexes %d dimension(s), but '%s' has shape %s", r->name, used,
                         NAME_OF(r->call, r->parameter), opsmith_rt_shape_text(r->tensor).chars);
}

//===--- The hull ---------------------------------------------------------===//

// A dimension beyond the limit is only counted.
static void add_dim(Resolver *r, int64_t size, int64_t stride) {
  Pick *pick = &r->call->pick;
  if (pick->hull.ndim < OPSMITH_MAX_RANK) {
    pick->hull_shape[pick->hull.ndim] = size;
    pick->hull_strides[pick->hull.ndim] = stride;
  }
  ++pick->hull.ndim;
}

static void keep_dims(Resolver *r, int32_t count) {
  for (; count > 0; --count, ++r->axis)
    add_dim(r, r->tensor->shape[r->axis], r->strides[r->axis]);
}

static void skip_elements(Resolver *r, int64_t count) {
  int64_t bytes;
  r->overflow |= __builtin_mul_overflow(count, r->strides[r->axis], &bytes);
  r->overflow |= __builtin_mul_overflow(bytes, r->tensor->dtype.bits / 8, &bytes);
  r->call->pick.hull.byte_offset += bytes;
}

static OpsmithStatus take_integer(Resolver *r, int32_t part, int64_t position) {
  int64_t size = r->tensor->shape[r->axis];
  if (position < -size || position >= size)
    return REFUSE_PART(r, OPSMITH_ERROR_INDEX, part,
                       "is %" PRId64 "%s, but axis %d of '%s' has size %" PRId64, position,
                       magnitude(position) >= INT64_MAX ? " or beyond" : "", r->axis,
                       NAME_OF(r->call, r->parameter), size);
  skip_elements(r, position < 0 ? position + size : position);
  ++r->axis;
  return OPSMITH_OK;
}

static int64_t clamp_bound(int64_t bound, int64_t open, int64_t size, bool falls) {
  if (bound == OPSMITH_SLICE_NONE)
    return open;
  int64_t counted = bound < 0 ? bound + size : bound, least = -falls, most = size - falls;
  if (counted < least)
    return least;
  return counted > most ? most : counted;
}

static void take_slice(Resolver *r, const OpsmithSubscriptPart *slice) {
  int64_t size = r->tensor->shape[r->axis], stride = 0;
  int64_t step = slice->step == OPSMITH_SLICE_NONE ? 1 : slice->step;
  bool falls = step < 0;
  int64_t start = clamp_bound(slice->start, falls ? size - 1 : 0, size, falls);
  int64_t stop = clamp_bound(slice->stop, falls ? -1 : size, size, falls);
  int64_t distance = falls ? start - stop : stop - start;
  int64_t length = distance > 0 ? (int64_t)((distance - 1) / magnitude(step)) + 1 : 0;
  if (length > 0)
    skip_elements(r, start);
  if (length > 1)
    r->overflow |= __builtin_mul_overflow(r->strides[r->axis], step, &stride);
  add_dim(r, length, stride);
  ++r->axis;
}

static OpsmithStatus take_array(Resolver *r, int32_t part, const DLTensor *tensor) {
  Pick *pick = &r->call->pick;
  int32_t dims = is_mask(tensor) ? tensor->ndim : 1;
  if (pick->array_count == OPSMITH_MAX_RANK || pick->hull.ndim + dims > OPSMITH_MAX_RANK)
    return REFUSE_PART(r, OPSMITH_ERROR_INDEX, part, "goes beyond the limit of %d dimensions",
                       OPSMITH_MAX_RANK);
  IndexArray *array = &pick->arrays[pick->array_count++];
  *array = (IndexArray){tensor, NULL, part, r->axis, pick->hull.ndim, 0};
  const int64_t *shape = tensor->shape;
  int32_t rank = tensor->ndim;
  if (is_mask(tensor)) {
    if (dims && memcmp(shape, r->tensor->shape + r->axis, dims * sizeof *shape) != 0)
      return REFUSE_PART(
          r, OPSMITH_ERROR_INDEX, part, "is a mask of shape %s, for dimensions %s of '%s'",
          opsmith_rt_shape_text(tensor).chars,
          opsmith_rt_tuple(r->tensor->shape + r->axis, dims).chars, NAME_OF(r->call, r->parameter));
    OpsmithStatus status = opsmith_rt_count_trues(r->call, array);
    if (status)
      return status;
    shape = &array->trues;
    rank = 1;
  }
  int64_t before[OPSMITH_MAX_RANK], rank_before = r->block[PACK_RANK];
  memcpy(before, r->block + PACK_DIMS, rank_before * sizeof *before);
  if (!opsmith_rt_widen_pack(r->block, shape, rank))
    return REFUSE_PART(
        r, OPSMITH_ERROR_INDEX, part, "picks shape %s, which does not broadcast with %s",
        opsmith_rt_tuple(shape, rank).chars, opsmith_rt_tuple(before, rank_before).chars);
  for (int32_t i = 0; i < dims; ++i)
    pick->indexed |= UINT64_C(1) << (pick->hull.ndim + i);
  keep_dims(r, dims);
  return OPSMITH_OK;
}

static OpsmithStatus take_parts(Resolver *r, const OpsmithSubscriptPart *parts, int32_t count,
                                int32_t spare) {
  Pick *pick = &r->call->pick;
  OpsmithStatus status = OPSMITH_OK;
  for (int32_t i = 0, last = -1; !status && i < count; ++i) {
    int32_t kind = parts[i].kind;
    if (kind == OPSMITH_PART_INTEGER || kind == OPSMITH_PART_ARRAY) {
      if (last < 0 || last != i - 1)
        pick->block_position = last < 0 ? pick->hull.ndim : 0;
      last = i;
    }
    if (kind == OPSMITH_PART_INTEGER)
      status = take_integer(r, i, parts[i].start);
    else if (kind == OPSMITH_PART_SLICE)
      take_slice(r, &parts[i]);
    else if (kind == OPSMITH_PART_ELLIPSIS)
      keep_dims(r, spare);
    else if (kind == OPSMITH_PART_NEW_AXIS)
      add_dim(r, 1, 0);
    else
      status = take_array(r, i, parts[i].array);
  }
  if (!status)
    keep_dims(r, r->tensor->ndim - r->axis);
  return status;
}

static void shape_picked(Pick *pick, const int64_t *block) {
  pick->picked = pick->hull;
  pick->picked.shape = pick->picked_shape;
  pick->picked.strides = NULL;
  pick->picked.ndim = 0;
  for (int32_t dim = 0; dim <= pick->hull.ndim; ++dim) {
    for (int32_t i = 0; dim == pick->block_position && i < pick->block_rank; ++i)
      pick->picked_shape[pick->picked.ndim++] = block[PACK_DIMS + i];
    if (dim < pick->hull.ndim && !has_bit(pick->indexed, dim))
      pick->picked_shape[pick->picked.ndim++] = pick->hull_shape[dim];
  }
}

// Whether the whole tensor's span and element count fit in 64 bits. Later checks see only what is
// picked, which may fit although the whole does not.
static bool could_exist(const DLTensor *tensor) {
  Span span;
  int64_t count = 1;
  return opsmith_rt_span(tensor, &span) &&
         (span.begin == span.end || opsmith_rt_multiply_dims(tensor->shape, tensor->ndim, &count));
}

OpsmithStatus opsmith_rt_bind_subscript(Call *call, int32_t parameter,
                                        const OpsmithValue *subscript) {
  enum { MOST_PARTS = 2 * OPSMITH_MAX_RANK + 1 };
  int32_t number = call->table->bindings[parameter].subscript, spare = 0;
  const Binding *binding = &call->table->bindings[number];
  const OpsmithSubscriptPart *parts = subscript->as.subscript.items;
  int64_t count = subscript->as.subscript.count, storage[OPSMITH_MAX_RANK];
  if (subscript->kind != OPSMITH_VALUE_SUBSCRIPT || count < 0 || (count && !parts))
    return opsmith_rt_wrong_kind(call, number, "a subscript", subscript);
  if (count > MOST_PARTS)
    return opsmith_rt_fail(call, OPSMITH_ERROR_INDEX, "'%s' has too many parts: %" PRId64,
                           binding->about.name, count);
  Resolver r;
  r.call = call;
  r.tensor = call->tensors[parameter];
  r.strides = opsmith_rt_strides(r.tensor, storage);
  r.parameter = parameter;
  r.name = binding->about.name;
  r.axis = 0;
  r.overflow = false;
  r.block[PACK_RANK] = 0;
  if (has_negative_size(r.tensor))
    return opsmith_rt_negative_size(call, parameter, r.tensor);

  Pick *pick = &call->pick;
  pick->parameter = parameter;
  pick->hull = *r.tensor;
  pick->hull.ndim = pick->array_count = 0;
  pick->hull.shape = pick->hull_shape;
  pick->hull.strides = pick->hull_strides;
  pick->indexed = 0;
  OpsmithStatus status = survey(&r, parts, (int32_t)count, &spare);
  if (!status)
    status = take_parts(&r, parts, (int32_t)count, spare);
  if (status)
    return status;
  if (r.overflow || !(call->infers || could_exist(r.tensor)))
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW,
                           "'%s' overflows the address space: its shape is %s",
                           NAME_OF(call, parameter), opsmith_rt_shape_text(r.tensor).chars);
  pick->block_rank = (int32_t)r.block[PACK_RANK];
  if (pick->hull.ndim > OPSMITH_MAX_RANK ||
      pick->hull.ndim - __builtin_popcountll(pick->indexed) + pick->block_rank > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_INDEX, "'%s' picks more than %d dimensions", r.name,
                           OPSMITH_MAX_RANK);

  call->frame[binding->slot + SUBSCRIPT_TABLE] = 0;
  call->tensors[parameter] = pick->array_count ? &pick->picked : &pick->hull;
  if (pick->array_count) {
    call->tabled = UINT64_C(1) << parameter;
    shape_picked(pick, r.block);
  }
  return OPSMITH_OK;
}
