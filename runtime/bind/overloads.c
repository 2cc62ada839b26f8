// Chooses among the defs of one name: the first whose ranks, dtypes and `when` fit the arguments.
// Whatever else is wrong with a call is left for that def to refuse.
#include "runtime/bind/overloads.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"

// The tensor, or a list's first item. NULL if there is none.
static const DLTensor *sample_of(const OpsmithValue *value) {
  if (value->kind == OPSMITH_VALUE_TENSOR_LIST)
    return value->as.tensor_list.count > 0 ? value->as.tensor_list.items : NULL;
  return value->kind == OPSMITH_VALUE_TENSOR ? value->as.tensor : NULL;
}

static bool fits_ranks(const OpTable *table, const OpsmithValue *arguments, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    const Binding *binding = &table->bindings[i];
    const DLTensor *tensor = sample_of(&arguments[i]);
    if (tensor && has_bit(table->tensors | table->lists, i) &&
        ((tensor->ndim < binding->named_rank && !binding->stretches) ||
         (tensor->ndim > binding->named_rank && !binding->pack_count)))
      return false;
  }
  return true;
}

// A bit for each T whose `form` is `dtype`. If `real<T>` is f32, T may be f32 or c64.
static uint32_t origins_of(int dtype, int form) {
  uint32_t origins = form == FORM_SAME ? 1U << dtype : 0;
  for (int each = 0; form != FORM_SAME && each < DTYPE_COUNT; ++each)
    origins |= (uint32_t)(dtype_in_form(each, form) == dtype) << each;
  return origins;
}

static bool fits_dtypes(const OpTable *table, const OpsmithValue *arguments, int32_t count) {
  uint32_t allowed[MAX_TYPE_VARIABLES];
  for (int32_t i = 0; i < table->variable_count; ++i)
    allowed[i] = table->variables[i].allowed;
  for (int32_t i = 0; i < count; ++i) {
    const Binding *binding = &table->bindings[i];
    const DLTensor *tensor = sample_of(&arguments[i]);
    if (!tensor || !has_bit(table->tensors | table->lists, i))
      continue;
    int dtype = dtype_number(tensor->dtype);
    if (dtype < 0 || (binding->variable < 0 && dtype != binding->dtype))
      return false;
    if (binding->variable < 0)
      continue;
    allowed[binding->variable] &= origins_of(dtype, binding->form);
    if (!allowed[binding->variable])
      return false;
  }
  return true;
}

COLD static OpsmithStatus refuse_ranks(const OpsmithOp *op, const OpsmithValue *arguments,
                                       int32_t count, OpsmithContext *context) {
  if (!context)
    return OPSMITH_ERROR_SHAPE;
  context->message[0] = '\0';
  opsmith_rt_append(context->message, OPSMITH_MESSAGE_SIZE, "%s: no overload takes these ranks",
                    op->name);
  const char *separator = ", where ";
  for (int32_t i = 0; i < count; ++i) {
    const DLTensor *tensor = sample_of(&arguments[i]);
    if (!tensor)
      continue;
    opsmith_rt_append(context->message, OPSMITH_MESSAGE_SIZE, "%s'%s' has %d dimension(s)",
                      separator, op->parameters[i]->name, tensor->ndim);
    separator = ", ";
  }
  return OPSMITH_ERROR_SHAPE;
}

// If no overload fits, this still picks one whose ranks do, since its refusal gives the best
// message.
OpsmithStatus opsmith_rt_choose_overload(const OpsmithOp **op, const OpsmithValue *arguments,
                                         int32_t count, OpsmithContext *context, WhenTest holds) {
  if (count > (*op)->parameter_count || (count && !arguments))
    return OPSMITH_OK;
  const OpsmithOp *nearest = NULL;
  for (const OpsmithOp *each = *op, *next; each; each = next) {
    const OpTable *table = each->implementation;
    next = table->next;
    if (!fits_ranks(table, arguments, count))
      continue;
    bool fits = fits_dtypes(table, arguments, count);
    if (fits || !nearest)
      nearest = each;
    if (fits && (!table->has_when || holds(each, arguments, count)))
      break;
  }
  if (!nearest)
    return refuse_ranks(*op, arguments, count, context);
  *op = nearest;
  return OPSMITH_OK;
}
