// Checks that an argument is well formed, and a tensor's dtype.
#ifndef OPSMITH_RUNTIME_BIND_ACCEPT_H
#define OPSMITH_RUNTIME_BIND_ACCEPT_H

#include "runtime/core/call.h"

// Checks the dtype against the parameter's type variable, or decides that variable.
OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type);
// Checks that the tensor is well formed and of a fitting dtype, and makes it the current tensor.
OpsmithStatus opsmith_rt_accept_tensor(Call *call, int32_t parameter, const DLTensor *tensor);

// An argument that is a list of integers, or one integer as a list of one.
typedef struct Integers {
  const int64_t *items;
  int64_t count;
} Integers;
OpsmithStatus opsmith_rt_accept_integers(Call *call, int32_t parameter, const OpsmithValue *value,
                                         Integers *integers);

#endif // OPSMITH_RUNTIME_BIND_ACCEPT_H
