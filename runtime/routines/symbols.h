// Finds the C routines that ops call, and looks after LAPACK.
#ifndef OPSMITH_RUNTIME_ROUTINES_SYMBOLS_H
#define OPSMITH_RUNTIME_ROUTINES_SYMBOLS_H

#include "runtime/core/call.h"
#include "runtime/routine.h"

// Loads the routine's library, and notes its address.
OpsmithStatus opsmith_rt_find_routine(const Call *call, const Routine *routine);
// Refuses the call if LAPACK would find no memory, with `routine->threads` threads calling it.
OpsmithStatus opsmith_rt_check_lapack_room(const Call *call, const Routine *routine);
// Keeps a LAPACK that has its own pool of threads to one thread. Returns the count to resume with.
int opsmith_rt_pause_lapack_pool(void);
void opsmith_rt_resume_lapack_pool(int threads);

#endif // OPSMITH_RUNTIME_ROUTINES_SYMBOLS_H
