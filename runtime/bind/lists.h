// Binds lists of tensors and of sizes.
#ifndef OPSMITH_RUNTIME_BIND_LISTS_H
#define OPSMITH_RUNTIME_BIND_LISTS_H

#include "runtime/core/call.h"

// Binding an input list makes its first item the current tensor.
ASIDE OpsmithStatus opsmith_rt_bind_list(Call *call, int32_t parameter, const OpsmithValue *value);
ASIDE OpsmithStatus opsmith_rt_check_items(Call *call, int32_t parameter);

#endif // OPSMITH_RUNTIME_BIND_LISTS_H
