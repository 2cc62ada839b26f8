// Chooses among the defs of one name.
#ifndef OPSMITH_RUNTIME_BIND_OVERLOADS_H
#define OPSMITH_RUNTIME_BIND_OVERLOADS_H

#include "runtime/core/call.h"

// Finds the def that the arguments fit. `holds` tests one that has a `when`.
typedef bool (*WhenTest)(const OpsmithOp *op, const OpsmithValue *arguments, int32_t count);
ASIDE OpsmithStatus opsmith_rt_choose_overload(const OpsmithOp **op, const OpsmithValue *arguments,
                                               int32_t count, OpsmithContext *context,
                                               WhenTest holds);

#endif // OPSMITH_RUNTIME_BIND_OVERLOADS_H
