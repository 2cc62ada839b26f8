// Copies a call's arguments into its frame, and checks their kinds and dtypes.
#include "runtime/bind/arguments.h"
#include "runtime/bind/accept.h"
#include "runtime/bind/arrange.h"
#include "runtime/bind/lists.h"
#include "runtime/bind/shapes.h"
#include "runtime/bind/subscript.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include <inttypes.h>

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
    return opsmith_rt_wrong_kind(call, parameter,
                                 is_list ? "an integer or a list of them" : "an integer", value);
  if (value->kind == OPSMITH_VALUE_UINT && value->as.uint64 > INT64_MAX)
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "'%s' = %" PRIu64 " overflows an index",
                           binding->about.name, value->as.uint64);
  for (int32_t i = 0; i < length; ++i)
    slots[i] = value->as.int64;
  return OPSMITH_OK;
}

// Binds an `index<%pack>`. The pack must have its rank.
ASIDE static OpsmithStatus bind_per_dimension(Call *call, int32_t parameter,
                                              const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  int64_t *slots = call->frame + binding->slot;
  int64_t rank = call->frame[binding->packs[0].slot + PACK_RANK];
  Integers integers;
  OpsmithStatus status = opsmith_rt_accept_integers(call, parameter, value, &integers);
  if (status)
    return status;
  bool is_list = value->kind == OPSMITH_VALUE_INTS;
  if (is_list && integers.count != rank)
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_VALUE,
        "'%s' must be one integer or %" PRId64 " of them, got %" PRId64 ", where '%s' has shape %s",
        binding->about.name, rank, integers.count, NAME_OF(call, binding->packs[0].owner),
        opsmith_rt_shape_text(as_passed(call, binding->packs[0].owner)).chars);
  slots[PACK_COUNT] = 0;
  slots[PACK_RANK] = rank;
  for (int64_t dim = 0; dim < rank; ++dim)
    slots[PACK_DIMS + dim] = integers.items[is_list ? dim : 0];
  return OPSMITH_OK;
}

//===--- Tensors ----------------------------------------------------------===//

static OpsmithStatus accept_value(Call *call, int32_t parameter, const OpsmithValue *value) {
  if (value->kind != OPSMITH_VALUE_TENSOR || !value->as.tensor)
    return opsmith_rt_wrong_kind(call, parameter, "a tensor", value);
  return opsmith_rt_accept_tensor(call, parameter, value->as.tensor);
}

//===--- Arguments and results --------------------------------------------===//

static OpsmithStatus unknown_flags(Call *call, int32_t parameter) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "the flags of '%s' must be zero",
                         call->table->bindings[parameter].about.name);
}

// Binds a tensor or a list of them. A number that is passed in a tensor's place counts as a tensor
// of rank 0 here, and `bind_scalars` stores its value later.
static OpsmithStatus bind_input(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                uint64_t given) {
  static const DLTensor number = {0};
  const Binding *binding = &call->table->bindings[parameter];
  const OpsmithValue *value = &arguments[parameter];
  OpsmithStatus status = OPSMITH_OK;
  bool is_number = false;
  if (binding->about.flags & OPSMITH_PARAMETER_FLAG_OR_NUMBER)
    call->frame[binding->tail_slot + NUMBER_IS_GIVEN] = is_number =
        value->kind != OPSMITH_VALUE_TENSOR;
  if (is_number) {
    call->numbers |= UINT64_C(1) << parameter;
    call->tensors[parameter] = &number;
  } else if (binding->about.kind == OPSMITH_PARAMETER_TENSOR_LIST) {
    status = opsmith_rt_bind_list(call, parameter, value);
  } else {
    status = accept_value(call, parameter, value);
  }
  if (!status && binding->subscript >= 0)
    status = opsmith_rt_bind_subscript(call, parameter, &arguments[binding->subscript]);
  if (!status && binding->arrangement.kind)
    status = opsmith_rt_arrange(
        call, parameter, given_or_default(call, binding->arrangement.parameter, arguments, given));
  return status ? status : opsmith_rt_bind_shape(call, parameter, arguments, given);
}

OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count) {
  int32_t expected = call->op->parameter_count;
  if (count < 0 || count > expected || (count && !arguments))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "expected at most %d argument(s), got %d%s",
                           expected, count, arguments ? "" : " at NULL");
  const OpTable *table = call->table;
  uint64_t given = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (arguments[i].flags)
      return unknown_flags(call, i);
    given |= (uint64_t)(arguments[i].kind != OPSMITH_VALUE_DEFAULT) << i;
  }
  call->frame[FRAME_GIVEN] = (int64_t)given;
  if (table->required & ~given)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' is missing",
                           table->bindings[__builtin_ctzll(table->required & ~given)].about.name);

  call->absent = table->optional & ~given;
  for (uint64_t left = call->absent; left; left &= left - 1) {
    const Binding *binding = &table->bindings[__builtin_ctzll(left)];
    memset(call->frame + binding->slot, 0, (binding->tail_slot - binding->slot) * sizeof(int64_t));
  }

  OpsmithStatus status = OPSMITH_OK;
  uint64_t followers = 0;
  for (uint64_t left = given & ~table->scalars; !status && left; left &= left - 1) {
    int32_t i = __builtin_ctzll(left);
    const Binding *binding = &table->bindings[i];
    if (has_bit(table->tensors | table->lists, i)) {
      followers |= (uint64_t)((binding->packs[0].role | binding->packs[1].role) != PACK_DEFINES)
                   << i;
      status = bind_input(call, i, arguments, given);
    } else if (binding->about.kind == OPSMITH_PARAMETER_SIZES) {
      status = opsmith_rt_bind_list(call, i, &arguments[i]);
    } else if (binding->about.kind != OPSMITH_PARAMETER_SUBSCRIPT &&
               !(binding->about.flags & OPSMITH_PARAMETER_FLAG_OR_LIST)) {
      status = bind_indices(call, i, &arguments[i]);
    }
  }
  // Every pack now has its shape.
  for (followers &= table->tensors & ~table->solved; !status && followers;
       followers &= followers - 1)
    status = opsmith_rt_check_packs(call, __builtin_ctzll(followers));
  for (uint64_t left = table->lists & given; !status && left; left &= left - 1)
    status = opsmith_rt_check_items(call, __builtin_ctzll(left));
  for (uint64_t left = table->per_dimension; !status && left; left &= left - 1)
    status = bind_per_dimension(call, __builtin_ctzll(left),
                                given_or_default(call, __builtin_ctzll(left), arguments, given));
  return status;
}

OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value,
                                     const OpsmithValue *arguments) {
  if (value->flags)
    return unknown_flags(call, parameter);
  bool is_list = has_bit(call->table->lists, parameter);
  OpsmithStatus status =
      is_list ? opsmith_rt_bind_list(call, parameter, value) : accept_value(call, parameter, value);
  const Arrangement *arrangement = &call->table->bindings[parameter].arrangement;
  if (!status && arrangement->kind)
    status = opsmith_rt_arrange(call, parameter,
                                given_or_default(call, arrangement->parameter, arguments,
                                                 (uint64_t)call->frame[FRAME_GIVEN]));
  if (status)
    return status;
  return is_list ? opsmith_rt_check_items(call, parameter)
                 : opsmith_rt_check_shape(call, parameter);
}
