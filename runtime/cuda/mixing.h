// Lets the runs of a list share launches.
#ifndef OPSMITH_RUNTIME_CUDA_MIXING_H
#define OPSMITH_RUNTIME_CUDA_MIXING_H

#include "runtime/cuda/modules.h"

// Takes a launch of a call that is inside `opsmith_rt_mixed_runs`. It may be queued later, together
// with those of other runs.
OpsmithStatus opsmith_rt_mix(Call *call, const Launch *launch, int64_t *words);

#endif // OPSMITH_RUNTIME_CUDA_MIXING_H
