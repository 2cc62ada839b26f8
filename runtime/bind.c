// Copies tensors and indices into a frame, and checks what every op has in common: kinds, dtypes,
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

//===--- Indices
//-------------------------------------------------------------------------------===//

static OpsmithStatus bind_indices(Call *call, int32_t parameter, const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *slots = call->frame + binding->slot;
  int32_t length = binding->about.length;
  bool is_list = binding->about.kind == OPSMITH_PARAMETER_INDICES;
  if (is_list && value->kind == OPSMITH_VALUE_INTS && value->as.ints.items) {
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

//===--- Tensors
//-------------------------------------------------------------------------------===//

OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type) {
  const Binding *binding = &call->table->bindings[parameter];
  const char *name = binding->about.name;
  int dtype = dtype_number(type);
  if (dtype < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE,
                           "'%s' has an unknown dtype (DLPack code %d, %d bits, %d lanes)", name,
                           type.code, type.bits, type.lanes);
  int32_t variable = binding->variable;
  if (variable >= 0 && call->dtypes[variable] >= 0) {
    if (dtype == call->dtypes[variable])
      return OPSMITH_OK;
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s like '%s', got %s", name,
                           dtype_info[call->dtypes[variable]].name,
                           name_of(call, call->dtype_owners[variable]), dtype_info[dtype].name);
  }
  uint32_t allowed = variable < 0 ? 1U << binding->dtype : call->table->variables[variable].allowed;
  if (!(allowed >> dtype & 1))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s%s, got %s", name,
                           allowed & (allowed - 1) ? "one of " : "",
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
  const char *name = name_of(call, parameter);
  if (tensor->device.device_type != kDLCPU && tensor->device.device_type != kDLCUDAHost)
    return opsmith_rt_fail(call, OPSMITH_ERROR_DEVICE,
                           "'%s' must be on the CPU, got DLPack device type %d", name,
                           (int)tensor->device.device_type);
  if (tensor->ndim < 0 || tensor->ndim > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have a rank from 0 to %d, got %d",
                           name, OPSMITH_MAX_RANK, tensor->ndim);
  if (tensor->ndim && !tensor->shape)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has rank %d, but its shape is NULL",
                           name, tensor->ndim);
  int64_t signs = 0;
  for (int i = 0; i < tensor->ndim; ++i)
    signs |= tensor->shape[i];
  if (signs < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has a negative size: %s", name,
                           shape_text(tensor).chars);
  return opsmith_rt_bind_dtype(call, parameter, tensor->dtype);
}

const int64_t *opsmith_rt_strides(const DLTensor *tensor, int64_t *storage) {
  if (tensor->strides)
    return tensor->strides;
  int64_t stride = 1;
  for (int i = tensor->ndim - 1; i >= 0; --i) {
    storage[i] = stride;
    stride = wrapping_product(stride, tensor->shape[i]);
  }
  return storage;
}

// Strides may wrap here. `prepare` refuses a tensor whose span does not fit.
void opsmith_rt_bind_view(Call *call, int32_t parameter, const DLTensor *tensor) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *slots = call->frame + binding->slot;
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  int64_t width = tensor->dtype.bits / 8;
  int32_t packed = tensor->ndim - binding->named_rank;

  slots[TENSOR_DATA] = (int64_t)((uintptr_t)tensor->data + tensor->byte_offset);
  slots += TENSOR_DIMS;
  for (int32_t i = 0; i < binding->named_rank; ++i, slots += 2) {
    int32_t dim = i < binding->pack_position ? i : i + packed;
    slots[0] = tensor->shape[dim];
    slots[1] = wrapping_product(strides[dim], width);
  }
  if (binding->pack_role == PACK_NONE)
    return;
  // Shapes are aligned at their ends. A missing dimension, or one of size 1, repeats.
  int64_t rank = call->frame[binding->pack_slot + PACK_RANK];
  for (int64_t i = 0; i < rank; ++i) {
    int64_t own = i - (rank - packed);
    int64_t dim = binding->pack_position + own;
    slots[i] = own < 0 || tensor->shape[dim] == 1 ? 0 : wrapping_product(strides[dim], width);
  }
}

//===--- Packs
//---------------------------------------------------------------------------------===//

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

//===--- Arguments and results
//-----------------------------------------------------------------===//

static OpsmithStatus bind_input(Call *call, int32_t parameter, const OpsmithValue *value) {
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
  if (binding->pack_role == PACK_DEFINES || binding->pack_role == PACK_JOINS)
    return shape_pack(call, parameter);
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count) {
  int32_t expected = call->op->parameter_count;
  if (count < 0 || count > expected || (count && !arguments))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "expected at most %d argument(s), got %d%s",
                           expected, count, arguments ? "" : " at NULL");
  uint64_t given = 0, tensors = 0;
  for (int32_t i = 0; i < expected; ++i) {
    const OpsmithParameter *about = &call->table->bindings[i].about;
    OpsmithStatus status = OPSMITH_OK;
    if (i >= count || arguments[i].kind == OPSMITH_VALUE_DEFAULT) {
      if (!about->default_text)
        return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' is missing", about->name);
      continue;
    }
    given |= UINT64_C(1) << i;
    if (about->kind == OPSMITH_PARAMETER_TENSOR) {
      tensors |= UINT64_C(1) << i;
      status = bind_input(call, i, &arguments[i]);
    } else if (about->kind != OPSMITH_PARAMETER_SCALAR) {
      status = bind_indices(call, i, &arguments[i]);
    }
    if (status)
      return status;
  }
  call->frame[FRAME_GIVEN] = (int64_t)given;

  // Every pack now has its shape.
  for (; tensors; tensors &= tensors - 1) {
    int32_t i = __builtin_ctzll(tensors);
    OpsmithStatus status =
        call->table->bindings[i].pack_role > PACK_DEFINES ? check_pack(call, i) : OPSMITH_OK;
    if (status)
      return status;
    opsmith_rt_bind_view(call, i, call->tensors[i]);
  }
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_result_shape(Call *call, int32_t parameter, OpsmithShape *shape) {
  const Binding *binding = &call->table->bindings[parameter];
  const int64_t *pack = call->frame + binding->pack_slot;
  int32_t packed = binding->pack_role == PACK_NONE ? 0 : (int32_t)pack[PACK_RANK];
  if (binding->named_rank + packed > OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' would have rank %d, and the limit is %d", binding->about.name,
                           binding->named_rank + packed, OPSMITH_MAX_RANK);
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

OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value) {
  OpsmithShape expected;
  OpsmithStatus status = accept_tensor(call, parameter, value);
  if (!status)
    status = opsmith_rt_result_shape(call, parameter, &expected);
  if (status)
    return status;
  const DLTensor *tensor = value->as.tensor;
  bool same = tensor->ndim == expected.rank;
  for (int32_t i = 0; same && i < expected.rank; ++i)
    same = tensor->shape[i] == expected.dims[i];
  if (!same)
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_SHAPE, "'%s' must have shape %s, got %s", name_of(call, parameter),
        opsmith_rt_tuple(expected.dims, expected.rank).chars, shape_text(tensor).chars);
  opsmith_rt_bind_view(call, parameter, tensor);
  return OPSMITH_OK;
}
