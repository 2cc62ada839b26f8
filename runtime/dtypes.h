// The dtypes, numbered as the kernel tables and the compiler number them.
#ifndef OPSMITH_RUNTIME_DTYPES_H
#define OPSMITH_RUNTIME_DTYPES_H

#include "opsmith/abi.h"
#include <stdbool.h>

enum {
  DTYPE_BOOL,
  DTYPE_I8,
  DTYPE_I16,
  DTYPE_I32,
  DTYPE_I64,
  DTYPE_U8,
  DTYPE_U16,
  DTYPE_U32,
  DTYPE_U64,
  DTYPE_F16,
  DTYPE_BF16,
  DTYPE_F32,
  DTYPE_F64,
  DTYPE_C64,
  DTYPE_C128,
  DTYPE_COUNT
};

typedef struct DTypeInfo {
  const char *name; // NumPy's
  DLDataType dlpack;
} DTypeInfo;

static const DTypeInfo dtype_info[DTYPE_COUNT] = {
    {"bool", {OPSMITH_DL_BOOL, 8, 1}},    {"int8", {kDLInt, 8, 1}},
    {"int16", {kDLInt, 16, 1}},           {"int32", {kDLInt, 32, 1}},
    {"int64", {kDLInt, 64, 1}},           {"uint8", {kDLUInt, 8, 1}},
    {"uint16", {kDLUInt, 16, 1}},         {"uint32", {kDLUInt, 32, 1}},
    {"uint64", {kDLUInt, 64, 1}},         {"float16", {kDLFloat, 16, 1}},
    {"bfloat16", {kDLBfloat, 16, 1}},     {"float32", {kDLFloat, 32, 1}},
    {"float64", {kDLFloat, 64, 1}},       {"complex64", {kDLComplex, 64, 1}},
    {"complex128", {kDLComplex, 128, 1}},
};

// Returns the dtype's number, or -1 if Opsmith has no such dtype.
static inline int dtype_number(DLDataType type) {
  // By DLPack's code, then by 8, 16, 32, 64 and 128 bits.
  static const int16_t numbers[OPSMITH_DL_BOOL + 1][5] = {
      {DTYPE_I8, DTYPE_I16, DTYPE_I32, DTYPE_I64, -1},
      {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64, -1},
      {-1, DTYPE_F16, DTYPE_F32, DTYPE_F64, -1},
      {-1, -1, -1, -1, -1},
      {-1, DTYPE_BF16, -1, -1, -1},
      {-1, -1, -1, DTYPE_C64, DTYPE_C128},
      {DTYPE_BOOL, -1, -1, -1, -1},
  };
  unsigned bits = type.bits;
  if (type.code > OPSMITH_DL_BOOL || type.lanes != 1 || bits < 8 || (bits & (bits - 1)))
    return -1;
  return numbers[type.code][__builtin_ctz(bits) - 3];
}

// A dtype, or `real<T>` or `complex<T>` of it.
typedef enum DTypeForm { FORM_SAME, FORM_REAL, FORM_COMPLEX } DTypeForm;

static inline int dtype_in_form(int dtype, int form) {
  if (form == FORM_REAL && dtype >= DTYPE_C64)
    return dtype - DTYPE_C64 + DTYPE_F32;
  if (form == FORM_COMPLEX && (dtype == DTYPE_F32 || dtype == DTYPE_F64))
    return dtype - DTYPE_F32 + DTYPE_C64;
  return dtype;
}

// `wide<T>`: the 64-bit integer with the sign of an integer dtype. Any other dtype is its own.
static inline int wide_dtype(int dtype) {
  if (dtype < DTYPE_I8 || dtype > DTYPE_U64)
    return dtype;
  return dtype <= DTYPE_I64 ? DTYPE_I64 : DTYPE_U64;
}

// An integer dtype must hold the number exactly. A float may round it, but not to infinity. Any
// number makes a bool. `long double` holds every 64-bit integer.
static inline bool number_fits(long double number, int dtype) {
  DLDataType type = dtype_info[dtype].dlpack;
  if (type.code == kDLInt || type.code == kDLUInt) {
    long double half = (long double)(UINT64_C(1) << (type.bits - 1));
    long double least = type.code == kDLInt ? -half : 0;
    return number >= least && number < least + 2 * half &&
           number == (number < 0 ? (long double)(int64_t)number : (long double)(uint64_t)number);
  }
  // Each limit lies halfway between the greatest value and the next power of two.
  long double limit = dtype == DTYPE_F16                         ? 0x1.ffep15L
                      : dtype == DTYPE_BF16                      ? 0x1.ffp127L
                      : dtype == DTYPE_F32 || dtype == DTYPE_C64 ? 0x1.ffffffp127L
                                                                 : 0x1.fffffffffffff8p1023L;
  return dtype == DTYPE_BOOL || !__builtin_isfinite(number) || (number > -limit && number < limit);
}

#endif // OPSMITH_RUNTIME_DTYPES_H
