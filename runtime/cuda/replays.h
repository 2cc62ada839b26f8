// Reports bad data that a captured graph meets when it is replayed.
#ifndef OPSMITH_RUNTIME_CUDA_REPLAYS_H
#define OPSMITH_RUNTIME_CUDA_REPLAYS_H

#include "runtime/core/call.h"

// Sets the call's flag for a check that is being captured, and that fails with `status`.
OpsmithStatus opsmith_rt_flag_for_replays(Call *call, OpsmithStatus status);
// Fails, once, if such a check has failed.
OpsmithStatus opsmith_rt_report_replays(const Call *call);

#endif // OPSMITH_RUNTIME_CUDA_REPLAYS_H
