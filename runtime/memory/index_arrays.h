// Reads a subscript's index arrays and masks.
#ifndef OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H
#define OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H

#include "runtime/core/call.h"

OpsmithStatus opsmith_rt_count_trues(Call *call, IndexArray *mask);
// Checks every index, and builds the table of pointers that the kernel walks.
ASIDE OpsmithStatus opsmith_rt_tabulate(Call *call);

// Returns the number of the table's entries, or 0 if nothing is picked. `steps` gets the byte
// strides of the current tensor, which is the hull or a copy of it.
int64_t opsmith_rt_measure_table(const Call *call, int64_t *steps);
// Puts the table and its strides in the frame.
void opsmith_rt_bind_table(Call *call, const int64_t *steps, const void *entries);

#endif // OPSMITH_RUNTIME_MEMORY_INDEX_ARRAYS_H
