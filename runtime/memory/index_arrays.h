// Reads a subscript's index arrays and masks.
#ifndef OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H
#define OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H

#include "runtime/core/call.h"

OpsmithStatus opsmith_rt_count_trues(Call *call, IndexArray *mask);
// Checks every index, and builds the table of pointers that the kernel walks.
ASIDE OpsmithStatus opsmith_rt_tabulate(Call *call);

#endif // OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H
