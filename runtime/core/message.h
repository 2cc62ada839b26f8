// The text of refusals.
#ifndef OPSMITH_RUNTIME_CORE_MESSAGE_H
#define OPSMITH_RUNTIME_CORE_MESSAGE_H

#include "runtime/core/call.h"

typedef struct Text {
  char chars[200];
} Text;

// Writes "op: ..." to the context and returns `status`.
COLD __attribute__((format(printf, 3, 4))) OpsmithStatus opsmith_rt_fail(const Call *call,
                                                                         OpsmithStatus status,
                                                                         const char *format, ...);
// Appends to a string, and cuts what does not fit.
__attribute__((format(printf, 3, 4))) void opsmith_rt_append(char *text, size_t capacity,
                                                             const char *format, ...);
// "x", or for a current tensor such as "xs[3]" or "x[index]".
COLD Text opsmith_rt_name(const Call *call, int32_t parameter);
#define NAME_OF(call, parameter) (opsmith_rt_name(call, parameter).chars)
COLD Text opsmith_rt_tuple(const int64_t *items, int64_t count);
COLD Text opsmith_rt_shape_text(const DLTensor *tensor);
COLD OpsmithStatus opsmith_rt_negative_size(Call *call, int32_t parameter, const DLTensor *tensor);
// "[2, 0]", for the element at a byte offset from the first.
COLD Text opsmith_rt_position_text(const DLTensor *tensor, int64_t offset);
// "2, 0", for element number `flat` of a shape, in row-major order.
COLD Text opsmith_rt_indices_text(const int64_t *shape, int64_t rank, int64_t flat);
COLD Text opsmith_rt_dtype_names(uint32_t dtypes);
COLD const char *opsmith_rt_kind_name(const OpsmithValue *value);
COLD OpsmithStatus opsmith_rt_wrong_kind(Call *call, int32_t parameter, const char *expected,
                                         const OpsmithValue *value);
Text opsmith_rt_device_name(DLDevice device);

#endif // OPSMITH_RUNTIME_CORE_MESSAGE_H
