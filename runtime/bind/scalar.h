// Converts a scalar argument to its parameter's dtype.
#ifndef OPSMITH_RUNTIME_BIND_SCALAR_H
#define OPSMITH_RUNTIME_BIND_SCALAR_H

#include "runtime/core/call.h"

OpsmithStatus opsmith_rt_bind_scalar(Call *call, int32_t parameter, const OpsmithValue *value);

#endif // OPSMITH_RUNTIME_BIND_SCALAR_H
