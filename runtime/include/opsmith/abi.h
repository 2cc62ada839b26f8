/* The Opsmith C ABI. C99, and usable from C++.
 *
 * Enumerators keep their numbers, and structs keep their fields, in every release. A struct that
 * holds its own size may gain fields at its end. Each generated header has a copy of this file, so
 * later additions go after this guard, under one of their own. */
#ifndef OPSMITH_ABI_H
#define OPSMITH_ABI_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPSMITH_ABI_VERSION 1
#define OPSMITH_MAX_RANK 64
#define OPSMITH_MESSAGE_SIZE 512
/* DLPack's kDLBool, which dlpack.h lacks before 0.8. A bool has 8 bits. */
#define OPSMITH_DL_BOOL 6
/* Stands for a start, a stop or a step that a slice leaves out. */
#define OPSMITH_SLICE_NONE INT64_MIN

typedef enum OpsmithStatus {
  OPSMITH_OK = 0,
  OPSMITH_ERROR_TYPE = 1,        /* an argument is missing, or has the wrong kind or dtype */
  OPSMITH_ERROR_VALUE = 2,       /* a value does not fit, or a `require` failed */
  OPSMITH_ERROR_SHAPE = 3,       /* a rank or a size is wrong */
  OPSMITH_ERROR_OVERFLOW = 4,    /* size arithmetic does not fit in 64 bits */
  OPSMITH_ERROR_INDEX = 5,       /* an index or an axis is out of range */
  OPSMITH_ERROR_OVERLAP = 6,     /* an output overlaps itself or another output */
  OPSMITH_ERROR_MEMORY = 7,      /* scratch memory could not be had */
  OPSMITH_ERROR_DEVICE = 8,      /* the tensors are not all on one CPU or CUDA device */
  OPSMITH_ERROR_UNSUPPORTED = 9, /* the library has no code for these dtypes or this device */
  OPSMITH_ERROR_COMPILE = 10,    /* the JIT could not compile the source */
  OPSMITH_ERROR_INTERNAL = 11,   /* a check of Opsmith's own failed */
  OPSMITH_ERROR_DRIVER = 12,     /* there is no CUDA driver, or it reported an error */
  /* After these two, which depend on the data, the outputs are unspecified. */
  OPSMITH_ERROR_CHECK = 13,  /* a `check` or a routine failed, of the kind `value` */
  OPSMITH_ERROR_LINALG = 14, /* a matrix is singular or indefinite, or an iteration failed */
  OPSMITH_ERROR_LIBRARY = 15 /* a routine or its library cannot be found */
} OpsmithStatus;

typedef enum OpsmithValueKind {
  OPSMITH_VALUE_DEFAULT = 0, /* stands for the parameter's default */
  OPSMITH_VALUE_TENSOR = 1,
  OPSMITH_VALUE_INT = 2,
  OPSMITH_VALUE_UINT = 3,
  OPSMITH_VALUE_FLOAT = 4,
  OPSMITH_VALUE_COMPLEX = 5,
  OPSMITH_VALUE_INTS = 6,
  OPSMITH_VALUE_TENSOR_LIST = 7,
  OPSMITH_VALUE_SUBSCRIPT = 8
} OpsmithValueKind;

typedef enum OpsmithPartKind {
  OPSMITH_PART_INTEGER = 1, /* `start` */
  OPSMITH_PART_SLICE = 2,   /* `start`, `stop` and `step` */
  OPSMITH_PART_ELLIPSIS = 3,
  OPSMITH_PART_NEW_AXIS = 4,
  OPSMITH_PART_ARRAY = 5 /* `array`, of integers or of bools */
} OpsmithPartKind;

/* One part of a subscript, with the meaning that it has in NumPy. */
typedef struct OpsmithSubscriptPart {
  int32_t kind;   /* an OpsmithPartKind */
  uint32_t flags; /* must be zero */
  int64_t start, stop, step;
  const DLTensor *array;
} OpsmithSubscriptPart;

/* An argument or a result. It borrows what it points to for the length of a call. No
 * DLTensor, nor its shape or strides, may lie in memory that the call writes. */
typedef struct OpsmithValue {
  int32_t kind;   /* an OpsmithValueKind */
  uint32_t flags; /* must be zero */
  union {
    const DLTensor *tensor;
    int64_t int64;
    uint64_t uint64;
    double float64;
    double complex128[2];
    struct {
      const int64_t *items;
      int64_t count;
    } ints;
    struct {
      const DLTensor *items;
      int64_t count;
    } tensor_list;
    struct {
      const OpsmithSubscriptPart *items;
      int64_t count;
    } subscript;
  } as;
} OpsmithValue;

typedef enum OpsmithContextFlag {
  /* A GPU call never waits for its stream. A loaded index that is out of range is then not
   * reported: it reads zero, or writes nothing. A subscript that holds a mask, or an array on
   * the CPU, is refused. */
  OPSMITH_CONTEXT_FLAG_NO_WAIT = 1
} OpsmithContextFlag;

/* Options in, and the error message out. One call uses a context at a time. */
typedef struct OpsmithContext {
  uint32_t size;   /* sizeof(OpsmithContext) */
  int32_t threads; /* the most threads to use; 0 leaves it to OpenMP */
  void *stream;    /* on a GPU, the CUstream to work in; NULL is the default stream */
  /* Scratch memory. Set both functions, or neither to use the C library's or the CUDA driver's. On
   * a GPU, work in the stream may still use the memory when it is released. */
  void *(*allocate)(void *allocator, DLDevice device, size_t bytes, size_t alignment);
  void (*release)(void *allocator, DLDevice device, void *memory);
  void *allocator;
  uint64_t flags;                     /* OpsmithContextFlag bits */
  char message[OPSMITH_MESSAGE_SIZE]; /* written only when a call fails */
} OpsmithContext;

/* The dtype and shape of a result. For a list, they are those of its first item. If it has none,
 * a size that would differ among its items is 0. */
typedef struct OpsmithShape {
  DLDataType dtype;
  int32_t rank;
  int64_t dims[OPSMITH_MAX_RANK];
  int64_t item_count; /* the length of a list, or -1 for a tensor */
  int64_t reserved;   /* set to zero */
} OpsmithShape;

typedef enum OpsmithParameterKind {
  OPSMITH_PARAMETER_TENSOR = 1,
  OPSMITH_PARAMETER_INDEX = 2,
  OPSMITH_PARAMETER_INDICES = 3, /* `length` integers, or one that stands for all */
  OPSMITH_PARAMETER_SCALAR = 4,
  OPSMITH_PARAMETER_TENSOR_LIST = 5, /* a list of any length */
  OPSMITH_PARAMETER_SIZES = 6,       /* any number of integers, none negative */
  OPSMITH_PARAMETER_SUBSCRIPT = 7
} OpsmithParameterKind;

typedef enum OpsmithParameterFlag {
  OPSMITH_PARAMETER_FLAG_MUTATED = 1,    /* an `inout` tensor */
  OPSMITH_PARAMETER_FLAG_FREE_DTYPE = 2, /* a result whose dtype the caller chooses */
  OPSMITH_PARAMETER_FLAG_RAGGED = 4,     /* a list whose items may differ in shape */
  OPSMITH_PARAMETER_FLAG_OR_NUMBER = 8,  /* a tensor in whose place a number may be passed */
  OPSMITH_PARAMETER_FLAG_KEYWORD = 16 /* a host that has named arguments takes it by name alone */
} OpsmithParameterFlag;

/* Describes a parameter or a result. */
typedef struct OpsmithParameter {
  uint32_t size;  /* of this struct, in the release that made the library */
  uint32_t flags; /* OpsmithParameterFlag bits */
  const char *name;
  const char *type;         /* as text: "T[*batch, c, h, w]" */
  const char *default_text; /* NULL if the argument is required */
  int32_t kind;             /* an OpsmithParameterKind */
  int32_t length;
} OpsmithParameter;

typedef enum OpsmithOpFlag {
  OPSMITH_OP_FLAG_FREE_DTYPE = 1,    /* one of its results has a dtype that the caller chooses */
  OPSMITH_OP_FLAG_CALLS_ROUTINES = 2 /* one of its overloads has an `extern` */
} OpsmithOpFlag;

/* Describes an op. */
typedef struct OpsmithOp {
  uint32_t size;  /* of this struct, in the release that made the library */
  uint32_t flags; /* OpsmithOpFlag bits */
  const char *name;
  const char *doc;
  const char *signature; /* a line for each overload; the parameters' types are the first one's */
  int32_t parameter_count;
  int32_t result_count;
  const OpsmithParameter *const *parameters;
  const OpsmithParameter *const *results;
  OpsmithStatus (*call)(const struct OpsmithOp *op, const OpsmithValue *arguments,
                        int32_t argument_count, const OpsmithValue *results, int32_t result_count,
                        OpsmithContext *context);
  OpsmithStatus (*infer)(const struct OpsmithOp *op, const OpsmithValue *arguments,
                         int32_t argument_count, const DLDataType *dtype, OpsmithShape *shapes,
                         int32_t shape_count, OpsmithContext *context);
  OpsmithStatus (*infer_items)(const struct OpsmithOp *op, const OpsmithValue *arguments,
                               int32_t argument_count, const DLDataType *dtype, int32_t result,
                               OpsmithShape *items, int64_t item_count, OpsmithContext *context);
  const char *description;    /* JSON: each overload's dtypes, shapes and sizes, as expressions */
  const void *implementation; /* private */
} OpsmithOp;

/* The ops of a compiled library. A shared library exports `opsmith_library()`, which returns it. */
typedef struct OpsmithLibrary {
  uint32_t abi_version; /* changes only if older hosts could not use the library */
  uint32_t size;        /* of this struct, in the release that made the library */
  int32_t op_count;
  const OpsmithOp *const *ops;
} OpsmithLibrary;

/* The refusal of a NULL op, as `opsmith_find` returns for an unknown name. */
static inline OpsmithStatus opsmith_refuse_null_op(OpsmithContext *context) {
  static const char message[] = "the op is NULL";
  if (context)
    memcpy(context->message, message, sizeof message);
  return OPSMITH_ERROR_VALUE;
}

/* Runs an op into results that the caller owns. Arguments left off the end take their defaults.
 * `context` may be NULL. A call that is refused writes nothing. */
static inline OpsmithStatus opsmith_call(const OpsmithOp *op, const OpsmithValue *arguments,
                                         int32_t argument_count, const OpsmithValue *results,
                                         int32_t result_count, OpsmithContext *context) {
  if (!op)
    return opsmith_refuse_null_op(context);
  return op->call(op, arguments, argument_count, results, result_count, context);
}

/* Reports the results' dtypes and shapes, and reads no tensor data. `dtype` chooses the dtype of
 * results that no argument decides; NULL takes the op's default. */
static inline OpsmithStatus opsmith_infer(const OpsmithOp *op, const OpsmithValue *arguments,
                                          int32_t argument_count, const DLDataType *dtype,
                                          OpsmithShape *shapes, int32_t shape_count,
                                          OpsmithContext *context) {
  if (!op)
    return opsmith_refuse_null_op(context);
  return op->infer(op, arguments, argument_count, dtype, shapes, shape_count, context);
}

/* Reports the dtype and shape of each item of result number `result`, which is a list. `item_count`
 * is the length that `opsmith_infer` reported. */
static inline OpsmithStatus opsmith_infer_items(const OpsmithOp *op, const OpsmithValue *arguments,
                                                int32_t argument_count, const DLDataType *dtype,
                                                int32_t result, OpsmithShape *items,
                                                int64_t item_count, OpsmithContext *context) {
  if (!op)
    return opsmith_refuse_null_op(context);
  return op->infer_items(op, arguments, argument_count, dtype, result, items, item_count, context);
}

/* Returns the op of that name, or NULL. */
static inline const OpsmithOp *opsmith_find(const OpsmithLibrary *library, const char *name) {
  for (int32_t i = 0; i < library->op_count; ++i)
    if (strcmp(library->ops[i]->name, name) == 0)
      return library->ops[i];
  return NULL;
}

static inline OpsmithContext opsmith_context(void) {
  OpsmithContext context;
  memset(&context, 0, sizeof context);
  context.size = sizeof context;
  return context;
}

static inline OpsmithValue opsmith_default(void) {
  OpsmithValue value;
  memset(&value, 0, sizeof value);
  return value;
}

static inline OpsmithValue opsmith_tensor(const DLTensor *tensor) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_TENSOR;
  value.as.tensor = tensor;
  return value;
}

static inline OpsmithValue opsmith_int(int64_t number) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_INT;
  value.as.int64 = number;
  return value;
}

static inline OpsmithValue opsmith_uint(uint64_t number) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_UINT;
  value.as.uint64 = number;
  return value;
}

static inline OpsmithValue opsmith_float(double number) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_FLOAT;
  value.as.float64 = number;
  return value;
}

static inline OpsmithValue opsmith_complex(double real, double imaginary) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_COMPLEX;
  value.as.complex128[0] = real;
  value.as.complex128[1] = imaginary;
  return value;
}

static inline OpsmithValue opsmith_ints(const int64_t *items, int64_t count) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_INTS;
  value.as.ints.items = items;
  value.as.ints.count = count;
  return value;
}

static inline OpsmithValue opsmith_tensor_list(const DLTensor *items, int64_t count) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_TENSOR_LIST;
  value.as.tensor_list.items = items;
  value.as.tensor_list.count = count;
  return value;
}

static inline OpsmithValue opsmith_subscript(const OpsmithSubscriptPart *items, int64_t count) {
  OpsmithValue value = opsmith_default();
  value.kind = OPSMITH_VALUE_SUBSCRIPT;
  value.as.subscript.items = items;
  value.as.subscript.count = count;
  return value;
}

static inline OpsmithSubscriptPart opsmith_part_integer(int64_t position) {
  OpsmithSubscriptPart index = {OPSMITH_PART_INTEGER, 0, position, 0, 0, NULL};
  return index;
}

static inline OpsmithSubscriptPart opsmith_part_slice(int64_t start, int64_t stop, int64_t step) {
  OpsmithSubscriptPart index = {OPSMITH_PART_SLICE, 0, start, stop, step, NULL};
  return index;
}

static inline OpsmithSubscriptPart opsmith_part_ellipsis(void) {
  OpsmithSubscriptPart index = {OPSMITH_PART_ELLIPSIS, 0, 0, 0, 0, NULL};
  return index;
}

static inline OpsmithSubscriptPart opsmith_part_new_axis(void) {
  OpsmithSubscriptPart index = {OPSMITH_PART_NEW_AXIS, 0, 0, 0, 0, NULL};
  return index;
}

static inline OpsmithSubscriptPart opsmith_part_array(const DLTensor *array) {
  OpsmithSubscriptPart index = {OPSMITH_PART_ARRAY, 0, 0, 0, 0, array};
  return index;
}

#ifdef __cplusplus
}
#endif
#endif /* OPSMITH_ABI_H */

#ifndef OPSMITH_PARAMETER_FLAG_OR_LIST
/* One more OpsmithParameterFlag: an index in whose place a list of integers may be passed. The
 * lengths that fit depend on a tensor's rank. */
#define OPSMITH_PARAMETER_FLAG_OR_LIST 32
#endif
