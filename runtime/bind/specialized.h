#ifndef OPSMITH_RUNTIME_BIND_SPECIALIZED_H
#define OPSMITH_RUNTIME_BIND_SPECIALIZED_H

#include "runtime/core/call.h"

// Finds the CPU kernel for the values that a solved call gives to the op's marked sizes, or has the
// JIT compile it. It leaves `*function` alone if the general kernel is to run.
OpsmithStatus opsmith_rt_find_specialized(Call *call, GeneratedFunction *function);

#endif // OPSMITH_RUNTIME_BIND_SPECIALIZED_H
