// Begins and ends a call's work on a GPU.
#ifndef OPSMITH_RUNTIME_CUDA_LAUNCH_H
#define OPSMITH_RUNTIME_CUDA_LAUNCH_H

#include "runtime/core/call.h"
#include "runtime/core/tensor.h"

// Checks the alignment of the current tensor, and notes how far its offsets reach.
ASIDE OpsmithStatus opsmith_rt_admit_to_device(Call *call, int32_t parameter, Span span);
// Makes the CUDA context of the call's device current, until `opsmith_rt_leave_device`. It fails if
// the replay of a captured graph has met bad data since the last call.
ASIDE OpsmithStatus opsmith_rt_enter_device(Call *call);
ASIDE void opsmith_rt_leave_device(Call *call);

#endif // OPSMITH_RUNTIME_CUDA_LAUNCH_H
