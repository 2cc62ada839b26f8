// Decides which device a call runs on.
#ifndef OPSMITH_RUNTIME_BIND_PLACE_H
#define OPSMITH_RUNTIME_BIND_PLACE_H

#include "runtime/core/call.h"

ASIDE OpsmithStatus opsmith_rt_choose_device(Call *call);

#endif // OPSMITH_RUNTIME_BIND_PLACE_H
