// The dtypes, numbered as the kernel tables and the compiler number them.
#ifndef OPSMITH_RUNTIME_DTYPES_H
#define OPSMITH_RUNTIME_DTYPES_H

#include "opsmith/abi.h"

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

#endif // OPSMITH_RUNTIME_DTYPES_H
