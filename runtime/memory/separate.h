// Keeps a call's outputs apart from each other and from its inputs.
#ifndef OPSMITH_RUNTIME_MEMORY_SEPARATE_H
#define OPSMITH_RUNTIME_MEMORY_SEPARATE_H

#include "runtime/core/call.h"

// Refuses outputs that overlap, and copies the inputs that overlap them. `in_place` is as
// for `opsmith_rt_prepare`.
ASIDE OpsmithStatus opsmith_rt_separate(Call *call, const char *in_place);

#endif // OPSMITH_RUNTIME_MEMORY_SEPARATE_H
