// Converts a scalar argument to its parameter's dtype. In the frame an integer or a bool is an
// int64, and a float or each part of a complex number has its own slot. Halves are held as f32.
#include "runtime/bind/scalar.h"
#include "runtime/bind/accept.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include <math.h>

// Rounds so that an inexact result is odd. Rounding that again, to a half, is then the same as
// rounding the exact value once.
static float round_to_odd(long double exact) {
  float rounded = (float)exact;
  if (rounded == exact || isnan(rounded))
    return rounded;
  uint32_t bits;
  memcpy(&bits, &rounded, sizeof bits);
  bits = (bits - (fabsl(rounded) > fabsl(exact))) | 1;
  memcpy(&rounded, &bits, sizeof bits);
  return rounded;
}

static void store_float(int64_t *slot, long double number, int dtype) {
  if (dtype == DTYPE_F64 || dtype == DTYPE_C128) {
    double wide = (double)number;
    memcpy(slot, &wide, sizeof wide);
    return;
  }
  float narrow = dtype == DTYPE_F16 || dtype == DTYPE_BF16 ? round_to_odd(number) : (float)number;
  memcpy(slot, &narrow, sizeof narrow);
}

OpsmithStatus opsmith_rt_bind_scalar(Call *call, int32_t parameter, const OpsmithValue *value) {
  const Binding *binding = &call->table->bindings[parameter];
  bool is_number = has_bit(call->numbers, parameter);
  int dtype = !is_number                     ? dtype_of(call, binding)
              : binding->number_variable < 0 ? binding->number_dtype
                                             : call->dtypes[binding->number_variable];
  DLDataType type = dtype_info[dtype].dlpack;
  int64_t *slots = call->frame + (is_number ? binding->tail_slot + NUMBER_VALUE : binding->slot);

  long double real, imaginary = 0; // wide enough for any 64-bit integer
  if (value->kind == OPSMITH_VALUE_INT) {
    real = (long double)value->as.int64;
  } else if (value->kind == OPSMITH_VALUE_UINT) {
    real = (long double)value->as.uint64;
  } else if (value->kind == OPSMITH_VALUE_FLOAT) {
    real = value->as.float64;
  } else if (value->kind == OPSMITH_VALUE_COMPLEX && type.code == kDLComplex) {
    real = value->as.complex128[0];
    imaginary = value->as.complex128[1];
  } else {
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' must be %sa number for %s, got %s",
                           binding->about.name, is_number ? "a tensor or " : "",
                           dtype_info[dtype].name, opsmith_rt_kind_name(value));
  }

  if (!number_fits(real, dtype) || !number_fits(imaginary, dtype))
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_VALUE, "'%s' = %.*Lg%s does not fit in %s", binding->about.name,
        value->kind == OPSMITH_VALUE_INT || value->kind == OPSMITH_VALUE_UINT ? 20 : 15,
        number_fits(real, dtype) ? imaginary : real, number_fits(real, dtype) ? "i" : "",
        dtype_info[dtype].name);
  if (dtype == DTYPE_BOOL) {
    slots[0] = real != 0;
  } else if (type.code == kDLInt || type.code == kDLUInt) {
    slots[0] = real < 0 ? (int64_t)real : (int64_t)(uint64_t)real;
  } else {
    store_float(&slots[0], real, dtype);
    store_float(&slots[1], imaginary, dtype);
  }
  return is_number ? opsmith_rt_bind_dtype(call, parameter, type) : OPSMITH_OK;
}
