// Copies a call's arguments and results into its frame.
#ifndef OPSMITH_RUNTIME_BIND_ARGUMENTS_H
#define OPSMITH_RUNTIME_BIND_ARGUMENTS_H

#include "runtime/core/call.h"

OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count);
OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value,
                                     const OpsmithValue *arguments);

#endif // OPSMITH_RUNTIME_BIND_ARGUMENTS_H
