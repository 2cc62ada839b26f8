// Resolves a NumPy subscript.
#ifndef OPSMITH_RUNTIME_BIND_SUBSCRIPT_H
#define OPSMITH_RUNTIME_BIND_SUBSCRIPT_H

#include "runtime/core/call.h"

// Replaces the current tensor by what the subscript picks from it.
ASIDE OpsmithStatus opsmith_rt_bind_subscript(Call *call, int32_t parameter,
                                              const OpsmithValue *subscript);

#endif // OPSMITH_RUNTIME_BIND_SUBSCRIPT_H
