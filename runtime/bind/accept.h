// Checks a tensor's rank and dtype.
#ifndef OPSMITH_RUNTIME_BIND_ACCEPT_H
#define OPSMITH_RUNTIME_BIND_ACCEPT_H

#include "runtime/core/call.h"

// Checks the dtype against the parameter's type variable, or decides that variable.
OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type);
// Checks that the tensor is well formed and of a fitting dtype, and makes it the current tensor.
OpsmithStatus opsmith_rt_accept_tensor(Call *call, int32_t parameter, const DLTensor *tensor);

#endif // OPSMITH_RUNTIME_BIND_ACCEPT_H
