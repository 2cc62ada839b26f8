// Copies shapes and indices into a frame, and checks what every op has in common: kinds, dtypes,
// ranks and packs. How the sizes relate is left to the op's generated `solve`.
#include "runtime/call.h"
#include <inttypes.h>

static OpsmithStatus wrong_kind(Call *call, int32_t parameter, const char *expected,
                                const OpsmithValue *value) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s, got %s",
                         name_of(call, parameter), expected, opsmith_rt_kind_name(value));
}

static Text shape_text(const DLTensor *tensor) {
  return opsmith_rt_tuple(tensor->shape, tensor->ndim);
}

// Multiplies `*count` by the dims. Returns false on overflow; an empty shape never overflows.
static bool multiply_dims(const int64_t *dims, int64_t rank, int64_t *count) {
  bool overflow = false;
  for (int64_t i = 0; i < rank; ++i) {
    if (dims[i] == 0) {
      *count = 0;
      return true;
    }
    overflow |= __builtin_mul_overflow(*count, dims[i], count);
  }
  return !overflow;
}

//===--- Indices ----------------------------------------------------------===//

static OpsmithStatus bind_indices(Call *call, int32_t parameter, const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *slots = call->frame + binding->slot;
  int32_t length = binding->about.length;
  bool is_list = binding->about.kind == OPSMITH_PARAMETER_INDICES;
  if (is_list && value->kind == OPSMITH_VALUE_INTS &&
      (value->as.ints.items || !value->as.ints.count)) {
    if (value->as.ints.count != length)
      return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                             "'%s' must be one integer or %d of them, got %" PRId64,
                             binding->about.name, length, value->as.ints.count);
    for (int32_t i = 0; i < length; ++i)
      slots[i] = value->as.ints.items[i];
    return OPSMITH_OK;
  }
  if (value->kind != OPSMITH_VALUE_INT && value->kind != OPSMITH_VALUE_UINT)
    return wrong_kind(call, parameter, is_list ? "an integer or a list of them" : "an integer",
                      value);
  if (value->kind == OPSMITH_VALUE_UINT && value->as.uint64 > INT64_MAX)
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "'%s' = %" PRIu64 " overflows an index",
                           binding->about.name, value->as.uint64);
  for (int32_t i = 0; i < length; ++i)
    slots[i] = value->as.int64;
  return OPSMITH_OK;
}

//===--- Tensors ----------------------------------------------------------===//

OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type) {
  const Binding *binding = &call->table->bindings[parameter];
  int dtype = dtype_number(type);
  if (dtype < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE,
                           "'%s' has an unknown dtype (DLPack code %d, %d bits, %d lanes)",
                           name_of(call, parameter), type.code, type.bits, type.lanes);
  int32_t variable = binding->variable;
  if (variable >= 0 && call->dtypes[variable] >= 0) {
    if (dtype == call->dtypes[variable])
      return OPSMITH_OK;
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s like '%s', got %s",
                           name_of(call, parameter), dtype_info[call->dtypes[variable]].name,
                           name_of(call, call->dtype_owners[variable]), dtype_info[dtype].name);
  }
  uint32_t allowed = variable < 0 ? 1U << binding->dtype : call->table->variables[variable].allowed;
  if (!(allowed >> dtype & 1))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s%s, got %s",
                           name_of(call, parameter), allowed & (allowed - 1) ? "one of " : "",
                           opsmith_rt_dtype_names(allowed).chars, dtype_info[dtype].name);
  if (variable >= 0) {
    call->dtypes[variable] = dtype;
    call->dtype_owners[variable] = parameter;
  }
  return OPSMITH_OK;
}

// Checks that the value is a well-formed tensor of a fitting dtype, and records it.
static OpsmithStatus accept_tensor(Call *call, int32_t parameter, const OpsmithValue *value) {
  if (value->kind != OPSMITH_VALUE_TENSOR || !value->as.tensor)
    return wrong_kind(call, parameter, "a tensor", value);
  const DLTensor *tensor = call->tensors[parameter] = value->as.tensor;
  call->device_types |= (int32_t)tensor->device.device_type ^ kDLCPU;
  if (tensor->ndim < 0 || tensor->ndim > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have a rank from 0 to %d, got %d",
                           name_of(call, parameter), OPSMITH_MAX_RANK, tensor->ndim);
  if (tensor->ndim && !tensor->shape)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has rank %d, but its shape is NULL",
                           name_of(call, parameter), tensor->ndim);
  return opsmith_rt_bind_dtype(call, parameter, tensor->dtype);
}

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

// Widens the pack to hold `dims` too. A size that disagrees is left for `fits_pack` to find.
static void widen_pack(int64_t *pack, const int64_t *dims, int64_t rank) {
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
}

static OpsmithStatus shape_pack(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  int64_t *pack = call->frame + binding->pack_slot;
  int32_t rank = tensor->ndim - binding->named_rank;
  if (binding->pack_role == PACK_DEFINES) {
    pack[PACK_RANK] = rank;
    for (int32_t i = 0; i < rank; ++i)
      pack[PACK_DIMS + i] = tensor->shape[binding->pack_position + i];
  } else if (rank) {
    widen_pack(pack, tensor->shape + binding->pack_position, rank);
  }
  pack[PACK_COUNT] = 1;
  if (multiply_dims(pack + PACK_DIMS, pack[PACK_RANK], pack + PACK_COUNT))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW,
                         "the element count of '%s' overflows: its shape is %s",
                         binding->about.name, shape_text(tensor).chars);
}

static OpsmithStatus check_pack(Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  const int64_t *pack = call->frame + binding->pack_slot;
  int32_t rank = tensor->ndim - binding->named_rank;
  const int64_t *dims = rank ? tensor->shape + binding->pack_position : NULL;
  if (fits_pack(pack, dims, rank, binding->broadcasts))
    return OPSMITH_OK;
  const DLTensor *owner = call->tensors[binding->pack_owner];
  return opsmith_rt_fail(
      call, OPSMITH_ERROR_SHAPE, "'%s' has shape %s, and '%s' has shape %s: %s does not %s %s",
      binding->about.name, shape_text(tensor).chars, name_of(call, binding->pack_owner),
      shape_text(owner).chars, opsmith_rt_tuple(dims, rank).chars,
      binding->broadcasts ? "broadcast to" : "equal",
      opsmith_rt_tuple(pack + PACK_DIMS, pack[PACK_RANK]).chars);
}

//===--- Arguments and results --------------------------------------------===//

static OpsmithStatus missing(Call *call, int32_t parameter) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' is missing", name_of(call, parameter));
}

static OpsmithStatus unknown_flags(Call *call, int32_t parameter) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "the flags of '%s' must be zero",
                         name_of(call, parameter));
}

static OpsmithStatus bind_input(Call *call, int32_t parameter, const OpsmithValue *value,
                                uint64_t given) {
  OpsmithStatus status = accept_tensor(call, parameter, value);
  if (status)
    return status;
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = value->as.tensor;
  bool has_pack = binding->pack_role != PACK_NONE;
  if (has_pack ? tensor->ndim < binding->named_rank : tensor->ndim != binding->named_rank)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' must have %s%d dimension(s) to be %s, got shape %s",
                           binding->about.name, has_pack ? "at least " : "", binding->named_rank,
                           binding->about.type, shape_text(tensor).chars);
  int64_t *extent = call->frame + binding->slot + TENSOR_DIMS, signs = 0;
  const int64_t *dim = tensor->shape;
  for (int32_t i = 0; i < binding->pack_position; ++i, extent += 2)
    signs |= *extent = *dim++;
  for (int32_t i = binding->named_rank; i < tensor->ndim; ++i)
    signs |= *dim++;
  for (int32_t i = binding->pack_position; i < binding->named_rank; ++i, extent += 2)
    signs |= *extent = *dim++;
  if (signs < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has a negative size: %s",
                           binding->about.name, shape_text(tensor).chars);
  if (binding->pack_role == PACK_JOINS && !(given >> binding->pack_owner & 1))
    return missing(call, binding->pack_owner);
  if (binding->pack_role == PACK_DEFINES || binding->pack_role == PACK_JOINS)
    return shape_pack(call, parameter);
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count) {
  int32_t expected = call->op->parameter_count;
  if (count < 0 || count > expected || (count && !arguments))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "expected at most %d argument(s), got %d%s",
                           expected, count, arguments ? "" : " at NULL");
  uint64_t given = 0, followers = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (arguments[i].flags)
      return unknown_flags(call, i);
    if (arguments[i].kind == OPSMITH_VALUE_DEFAULT)
      continue;
    const Binding *binding = &call->table->bindings[i];
    OpsmithStatus status = OPSMITH_OK;
    given |= UINT64_C(1) << i;
    if (binding->about.kind == OPSMITH_PARAMETER_TENSOR) {
      followers |= (uint64_t)(binding->pack_role > PACK_DEFINES) << i;
      status = bind_input(call, i, &arguments[i], given);
    } else if (binding->about.kind != OPSMITH_PARAMETER_SCALAR) {
      status = bind_indices(call, i, &arguments[i]);
    }
    if (status)
      return status;
  }
  call->frame[FRAME_GIVEN] = (int64_t)given;
  if (call->table->required & ~given)
    return missing(call, __builtin_ctzll(call->table->required & ~given));

  // Every pack now has its shape.
  OpsmithStatus status = OPSMITH_OK;
  for (; !status && followers; followers &= followers - 1)
    status = check_pack(call, __builtin_ctzll(followers));
  return status;
}

OpsmithStatus opsmith_rt_result_shape(Call *call, int32_t parameter, OpsmithShape *shape) {
  const Binding *binding = &call->table->bindings[parameter];
  const int64_t *pack = call->frame + binding->pack_slot;
  int32_t packed = binding->pack_role == PACK_NONE ? 0 : (int32_t)pack[PACK_RANK];
  if (binding->named_rank + packed > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' would have rank %d, and the limit is %d", binding->about.name,
                           binding->named_rank + packed, OPSMITH_MAX_RANK);
  memset(shape->reserved, 0, sizeof shape->reserved);
  shape->rank = binding->named_rank + packed;
  const int64_t *extent = call->frame + binding->slot + TENSOR_DIMS;
  for (int32_t i = 0; i < binding->named_rank; ++i, extent += 2)
    shape->dims[i < binding->pack_position ? i : i + packed] = *extent;
  for (int32_t i = 0; i < packed; ++i)
    shape->dims[binding->pack_position + i] = pack[PACK_DIMS + i];
  shape->dtype =
      dtype_info[binding->variable < 0 ? binding->dtype : call->dtypes[binding->variable]].dlpack;

  int64_t bytes = shape->dtype.bits / 8;
  if (multiply_dims(shape->dims, shape->rank, &bytes))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW,
                         "the byte count of '%s' overflows: its shape is %s", binding->about.name,
                         opsmith_rt_tuple(shape->dims, shape->rank).chars);
}

// Whether the tensor has the shape that `solve` found, and a byte count that fits.
static bool has_result_shape(const Call *call, const Binding *binding, const DLTensor *tensor) {
  const int64_t *pack = call->frame + binding->pack_slot;
  int64_t packed = binding->pack_role == PACK_NONE ? 0 : pack[PACK_RANK];
  if (tensor->ndim != binding->named_rank + packed)
    return false;
  const int64_t *extent = call->frame + binding->slot + TENSOR_DIMS;
  const int64_t *dim = tensor->shape;
  int64_t differs = 0, bytes = tensor->dtype.bits / 8;
  for (int32_t i = 0; i < binding->pack_position; ++i, extent += 2)
    differs |= *extent ^ *dim++;
  for (int64_t i = 0; i < packed; ++i)
    differs |= pack[PACK_DIMS + i] ^ *dim++;
  for (int32_t i = binding->pack_position; i < binding->named_rank; ++i, extent += 2)
    differs |= *extent ^ *dim++;
  return !differs && multiply_dims(tensor->shape, tensor->ndim, &bytes);
}

__attribute__((cold, noinline)) static OpsmithStatus wrong_result_shape(Call *call,
                                                                        int32_t parameter) {
  OpsmithShape expected;
  OpsmithStatus status = opsmith_rt_result_shape(call, parameter, &expected);
  if (status)
    return status;
  return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have shape %s, got %s",
                         name_of(call, parameter),
                         opsmith_rt_tuple(expected.dims, expected.rank).chars,
                         shape_text(call->tensors[parameter]).chars);
}

OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value) {
  OpsmithStatus status =
      value->flags ? unknown_flags(call, parameter) : accept_tensor(call, parameter, value);
  if (status || has_result_shape(call, &call->table->bindings[parameter], value->as.tensor))
    return status;
  return wrong_result_shape(call, parameter);
}
