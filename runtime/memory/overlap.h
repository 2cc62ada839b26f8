// Whether strided views share a byte.
#ifndef OPSMITH_RUNTIME_MEMORY_OVERLAP_H
#define OPSMITH_RUNTIME_MEMORY_OVERLAP_H

#include "runtime/generated.h"

typedef enum Overlap { OVERLAP_NONE, OVERLAP_UNKNOWN, OVERLAP_CERTAIN } Overlap;
// This many tries take some tens of milliseconds, and only a contrived layout needs them all.
enum { OUTPUT_TRIES = 1 << 22 };
// Neither tensor may be empty. `lowest_to_highest` is the distance from the lowest byte of
// `a` up to the highest of `b`. The search counts `*tries` down, and gives up when none is left.
Overlap opsmith_rt_overlap(const DLTensor *a, const DLTensor *b, uint64_t lowest_to_highest,
                           int64_t *tries);
Overlap opsmith_rt_self_overlap(const DLTensor *tensor);

#endif // OPSMITH_RUNTIME_MEMORY_OVERLAP_H
