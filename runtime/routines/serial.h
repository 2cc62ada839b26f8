// Calls to routines that are not thread-safe.
#ifndef OPSMITH_RUNTIME_ROUTINES_SERIAL_H
#define OPSMITH_RUNTIME_ROUTINES_SERIAL_H

#include "runtime/routine.h"

// Invokes the routine under a lock that all such routines share.
void opsmith_rt_invoke_serially(const Routine *routine, int64_t *frame);

#endif // OPSMITH_RUNTIME_ROUTINES_SERIAL_H
