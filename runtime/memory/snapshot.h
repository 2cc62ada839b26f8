// Copies of the inputs that overlap an output.
#ifndef OPSMITH_RUNTIME_MEMORY_SNAPSHOT_H
#define OPSMITH_RUNTIME_MEMORY_SNAPSHOT_H

#include "runtime/core/call.h"

// Copies the items of an input that are chosen, and binds the copies in their place.
typedef bool (*ItemChooser)(const void *state, int32_t parameter, int64_t item);
OpsmithStatus opsmith_rt_snapshot(Call *call, int32_t parameter, ItemChooser is_chosen,
                                  const void *state);
// Writes the copies back, so that a call which fails in place does not destroy its inputs.
COLD void opsmith_rt_restore_inputs(Call *call);

#endif // OPSMITH_RUNTIME_MEMORY_SNAPSHOT_H
