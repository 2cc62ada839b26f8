// The text of refusals.
#include "runtime/core/message.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/rows.h"
#include "runtime/core/tensor.h"
#include "runtime/generated.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void opsmith_rt_append(char *text, size_t capacity, const char *format, ...) {
  size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text + used, capacity - used, format, arguments);
  va_end(arguments);
}

OpsmithStatus opsmith_rt_fail(const Call *call, OpsmithStatus status, const char *format, ...) {
  if (!call->context)
    return status;
  char detail[OPSMITH_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(detail, sizeof detail, format, arguments);
  va_end(arguments);
  call->context->message[0] = '\0';
  opsmith_rt_append(call->context->message, OPSMITH_MESSAGE_SIZE, "%s: %s", call->op->name, detail);
  return status;
}

Text opsmith_rt_tuple(const int64_t *items, int64_t count) {
  Text text = {"("};
  for (int64_t i = 0; i < count; ++i) {
    if (strlen(text.chars) > sizeof text.chars - 32) {
      opsmith_rt_append(text.chars, sizeof text.chars, ", ...");
      break;
    }
    opsmith_rt_append(text.chars, sizeof text.chars, "%s%" PRId64, i ? ", " : "", items[i]);
  }
  opsmith_rt_append(text.chars, sizeof text.chars, "%s", count == 1 ? ",)" : ")");
  return text;
}

Text opsmith_rt_shape_text(const DLTensor *tensor) {
  return opsmith_rt_tuple(tensor->shape, tensor->ndim);
}

Text opsmith_rt_position_text(const DLTensor *tensor, int64_t offset) {
  Rows rows;
  begin_rows(&rows, tensor->shape, tensor->ndim, tensor);
  int32_t last = rows.rank - 1;
  do {
    int64_t rest = offset - rows.offsets[0], step = rows.steps[0][last];
    int64_t column = rows.indices[last] = step ? rest / step : 0;
    if (column * step == rest && column >= 0 && column < rows.shape[last])
      break;
  } while (next_row(&rows));
  Text text = {""};
  for (int32_t i = 0; i < tensor->ndim; ++i)
    opsmith_rt_append(text.chars, sizeof text.chars, "%s%" PRId64 "%s", i ? ", " : "[",
                      rows.indices[i], i == last ? "]" : "");
  return text;
}

Text opsmith_rt_indices_text(const int64_t *shape, int64_t rank, int64_t flat) {
  Text text = {""};
  int64_t below = 1;
  for (int64_t i = 0; i < rank; ++i)
    below *= shape[i];
  for (int64_t i = 0; i < rank; ++i) {
    below /= shape[i];
    opsmith_rt_append(text.chars, sizeof text.chars, "%s%" PRId64, i ? ", " : "",
                      flat / below % shape[i]);
  }
  return text;
}

// Returns the values that are left.
static const int64_t *describe_iteration(const int64_t *values, const char *opening, char *text,
                                         size_t capacity) {
  bool is_first = true;
  for (int64_t axes = *values++; axes; --axes, values += 2) {
    const int64_t *pack = (const int64_t *)(intptr_t)values[0], unbounded = INT64_MAX;
    if (pack && !pack[PACK_RANK])
      continue;
    opsmith_rt_append(text, capacity, "%s%s", is_first ? opening : ", ",
                      opsmith_rt_indices_text(pack ? pack + PACK_DIMS : &unbounded,
                                              pack ? pack[PACK_RANK] : 1, values[1])
                          .chars);
    is_first = false;
  }
  opsmith_rt_append(text, capacity, "%s", is_first ? "" : "]");
  return values;
}

Text opsmith_rt_name(const Call *call, int32_t parameter) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  Text text = {""};
  opsmith_rt_append(text.chars, sizeof text.chars, "%s", binding->about.name);
  if (has_bit(call->table->lists, parameter) && tensor)
    opsmith_rt_append(text.chars, sizeof text.chars, "[%td]", tensor - call->items[parameter]);
  else if (binding->subscript >= 0 &&
           (tensor == &call->pick.picked || (tensor == &call->pick.hull && !call->tabled)))
    opsmith_rt_append(text.chars, sizeof text.chars, "[%s]",
                      call->table->bindings[binding->subscript].about.name);
  return text;
}

Text opsmith_rt_dtype_names(uint32_t dtypes) {
  Text text = {""};
  for (int i = 0; i < DTYPE_COUNT; ++i)
    if (dtypes >> i & 1)
      opsmith_rt_append(text.chars, sizeof text.chars, "%s%s", text.chars[0] ? ", " : "",
                        dtype_info[i].name);
  return text;
}

static const char *name_of_list(const void *items, int64_t count, const char *name) {
  if (count < 0)
    return "a negative count";
  return items || !count ? name : "NULL";
}

const char *opsmith_rt_kind_name(const OpsmithValue *value) {
  switch (value->kind) {
  case OPSMITH_VALUE_DEFAULT:
    return "nothing";
  case OPSMITH_VALUE_TENSOR:
    return value->as.tensor ? "a tensor" : "NULL";
  case OPSMITH_VALUE_INT:
  case OPSMITH_VALUE_UINT:
    return "an integer";
  case OPSMITH_VALUE_FLOAT:
    return "a float";
  case OPSMITH_VALUE_COMPLEX:
    return "a complex number";
  case OPSMITH_VALUE_INTS:
    return name_of_list(value->as.ints.items, value->as.ints.count, "a list of integers");
  case OPSMITH_VALUE_TENSOR_LIST:
    return name_of_list(value->as.tensor_list.items, value->as.tensor_list.count,
                        "a list of tensors");
  case OPSMITH_VALUE_SUBSCRIPT:
    return name_of_list(value->as.subscript.items, value->as.subscript.count, "a subscript");
  default:
    return "a value of unknown kind";
  }
}

static void describe_argument(const Call *call, int32_t parameter, char *text, size_t capacity) {
  const Binding *binding = &call->table->bindings[parameter];
  const char *name = binding->about.name;
  const int64_t *slots = call->frame + binding->slot;
  if (has_bit(call->absent, parameter)) {
    opsmith_rt_append(text, capacity, "'%s' is left out", name);
  } else if (binding->about.kind == OPSMITH_PARAMETER_TENSOR) {
    opsmith_rt_append(text, capacity, "'%s' has shape %s", NAME_OF(call, parameter),
                      opsmith_rt_shape_text(as_passed(call, parameter)).chars);
  } else if (has_bit(call->table->per_dimension, parameter)) {
    opsmith_rt_append(text, capacity, "'%s' = %s", name,
                      opsmith_rt_tuple(slots + PACK_DIMS, slots[PACK_RANK]).chars);
  } else if (binding->about.kind == OPSMITH_PARAMETER_TENSOR_LIST) {
    int64_t item = call->frame[binding->list.length_slot + LENGTH_RUN_FIRST];
    opsmith_rt_append(text, capacity,
                      "'%s' has %" PRId64 " item(s), '%s[%" PRId64 "]' has shape %s", name,
                      count_of(call, parameter), name, item,
                      opsmith_rt_shape_text(&call->items[parameter][item]).chars);
  } else if (binding->about.kind == OPSMITH_PARAMETER_SIZES) {
    opsmith_rt_append(text, capacity, "'%s' = %s", name,
                      opsmith_rt_tuple((const int64_t *)(intptr_t)slots[0],
                                       call->frame[binding->list.length_slot])
                          .chars);
  } else if (binding->about.kind == OPSMITH_PARAMETER_INDICES) {
    opsmith_rt_append(text, capacity, "'%s' = %s", name,
                      opsmith_rt_tuple(slots, binding->about.length).chars);
  } else {
    opsmith_rt_append(text, capacity, "'%s' = %" PRId64, name, slots[0]);
  }
}

// The offset is from the first element of the parameter's current tensor.
static Text position_in(const Call *call, int32_t parameter, int64_t offset) {
  const DLTensor *passed = as_passed(call, parameter);
  return opsmith_rt_position_text(
      passed, offset + (first_element(call->tensors[parameter]) - first_element(passed)));
}

int32_t opsmith_rt_refuse(int64_t *frame, int32_t status, const char *text, const int64_t *values,
                          uint64_t blamed) {
  Call *call = call_of(frame);
  call->is_unfit = status == STATUS_UNFIT;
  char detail[OPSMITH_MESSAGE_SIZE] = "";
  while (*text) {
    int plain = (int)strcspn(text, "{");
    opsmith_rt_append(detail, sizeof detail, "%.*s", plain, text);
    text += plain;
    if (!*text || text[1] == '^')
      break;
    if (text[1] == '}')
      opsmith_rt_append(detail, sizeof detail, "%" PRId64, *values++);
    else if (text[1] == '{')
      opsmith_rt_append(detail, sizeof detail, "{");
    text += 2;
    if (text[-1] == '@') {
      opsmith_rt_append(detail, sizeof detail, "%s%s", NAME_OF(call, (int32_t)values[0]),
                        position_in(call, (int32_t)values[0], values[1]).chars);
      values += 2;
      ++text;
    } else if (text[-1] == '#' || text[-1] == '*') {
      values = describe_iteration(values, text[-1] == '#' ? ", at [" : ", in batch item [", detail,
                                  sizeof detail);
      ++text;
    }
  }
  for (const char *separator = ", where "; blamed; blamed &= blamed - 1, separator = ", ") {
    opsmith_rt_append(detail, sizeof detail, "%s", separator);
    describe_argument(call, __builtin_ctzll(blamed), detail, sizeof detail);
  }
  for (text += *text ? strlen("{^}") : 0; *text; text += *text == '{' ? 2 : 1)
    opsmith_rt_append(detail, sizeof detail, "%c", *text);
  return opsmith_rt_fail(call, call->is_unfit ? OPSMITH_ERROR_VALUE : (OpsmithStatus)status, "%s",
                         detail);
}

OpsmithStatus opsmith_rt_negative_size(Call *call, int32_t parameter, const DLTensor *tensor) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' has a negative size: %s",
                         NAME_OF(call, parameter), opsmith_rt_shape_text(tensor).chars);
}

OpsmithStatus opsmith_rt_wrong_kind(Call *call, int32_t parameter, const char *expected,
                                    const OpsmithValue *value) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %s, got %s",
                         call->table->bindings[parameter].about.name, expected,
                         opsmith_rt_kind_name(value));
}

Text opsmith_rt_device_name(DLDevice device) {
  Text text = {""};
  if (device.device_type == kDLCPU)
    return (Text){"the CPU"};
  if (device.device_type == kDLCUDA)
    opsmith_rt_append(text.chars, sizeof text.chars, "cuda:%d", device.device_id);
  else
    opsmith_rt_append(text.chars, sizeof text.chars, "DLPack device type %d",
                      (int)device.device_type);
  return text;
}
