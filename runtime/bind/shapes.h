// Moves shapes between a parameter's current tensor and the frame.
#ifndef OPSMITH_RUNTIME_BIND_SHAPES_H
#define OPSMITH_RUNTIME_BIND_SHAPES_H

#include "runtime/core/call.h"

OpsmithStatus opsmith_rt_bind_shape(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                    uint64_t given);
// Checks the tensor against its packs. Every input must have been bound.
OpsmithStatus opsmith_rt_check_packs(Call *call, int32_t parameter);
// Checks the tensor's whole shape. The frame must hold all its sizes.
OpsmithStatus opsmith_rt_check_shape(Call *call, int32_t parameter);
OpsmithStatus opsmith_rt_expected_shape(Call *call, int32_t parameter, OpsmithShape *shape);
// Widens a pack to hold `dims` too. Returns false if a size disagrees.
bool opsmith_rt_widen_pack(int64_t *pack, const int64_t *dims, int64_t rank);

#endif // OPSMITH_RUNTIME_BIND_SHAPES_H
