// Lets an op see a tensor with its dimensions reordered or reversed.
#ifndef OPSMITH_RUNTIME_BIND_ARRANGE_H
#define OPSMITH_RUNTIME_BIND_ARRANGE_H

#include "runtime/core/call.h"

// Replaces the parameter's current tensor by the view that its binding's arrangement asks for.
// `listed` is the argument that lists the dimensions, or its default.
OpsmithStatus opsmith_rt_arrange(Call *call, int32_t parameter, const OpsmithValue *listed);

#endif // OPSMITH_RUNTIME_BIND_ARRANGE_H
