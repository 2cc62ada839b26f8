// How a tensor's dimensions map to the slots of a frame.
#ifndef OPSMITH_RUNTIME_CORE_FRAME_H
#define OPSMITH_RUNTIME_CORE_FRAME_H

#include "runtime/core/call.h"

// Where a binding's packs lie among a tensor's dimensions.
typedef struct Places {
  int32_t start[MAX_PACKS], rank[MAX_PACKS];
} Places;

// The packs share the dimensions that are not named. If there are two, the frame has the first
// one's rank, and the second takes the rest.
static inline Places places_of(const int64_t *frame, const Binding *binding, int32_t rank,
                               int32_t packs) {
  int32_t packed = packs ? rank - binding->named_rank : 0;
  int32_t first = packs > 1 ? (int32_t)frame[binding->packs[0].slot + PACK_RANK] : packed;
  return (Places){{binding->packs[0].position, binding->packs[1].position + first},
                  {first, packed - first}};
}

// The tensor's dimension that a named one is. In `T[*batch, h, w]` of rank 4, named dimension 0 is
// dimension 2.
static inline int32_t dim_of(const Binding *binding, const Places *places, int32_t named) {
  return named + (named >= binding->packs[0].position ? places->rank[0] : 0) +
         (named >= binding->packs[1].position ? places->rank[1] : 0);
}

// How many leading dimensions a `broadcast` tensor lacks. Those count as size 1.
static inline int32_t missing_dims(const Binding *binding, const DLTensor *tensor, int32_t packs) {
  return packs ? 0 : binding->named_rank - tensor->ndim;
}

// The integers of a list of sizes.
static inline const int64_t *sizes_of(const Call *call, const Binding *binding) {
  return (const int64_t *)(intptr_t)call->frame[binding->slot];
}

// Calls an inlined function with the binding's number of packs as a last, constant argument. Small
// calls take a tenth longer if it is left a variable.
#define WITH_PACKS(binding, function, ...)                                                         \
  ((binding)->pack_count == 0   ? function(__VA_ARGS__, 0)                                         \
   : (binding)->pack_count == 1 ? function(__VA_ARGS__, 1)                                         \
                                : function(__VA_ARGS__, 2))

// Puts a tensor's pointer and strides in the frame.
void opsmith_rt_bind_view(int64_t *frame, const Binding *binding, const DLTensor *tensor,
                          const int64_t *strides);
// Puts an item's `each` size or pack in the frame. If a list of sizes is empty, the size is 0.
void opsmith_rt_select_item(const Call *call, int64_t *frame, int32_t parameter, int64_t item);

#endif // OPSMITH_RUNTIME_CORE_FRAME_H
