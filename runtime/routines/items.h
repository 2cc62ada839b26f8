// An `extern`'s tensors as its routine sees them: one item of the batch at a time.
#ifndef OPSMITH_RUNTIME_ROUTINES_ITEMS_H
#define OPSMITH_RUNTIME_ROUTINES_ITEMS_H

#include "runtime/core/arithmetic.h"
#include "runtime/routine.h"
#include "runtime/routines/serial.h"

// What one thread passes to the routine. A number that is passed lies in its argument's cell.
typedef struct Invocation {
  int64_t frame[INVOKE_ARGUMENTS + MAX_ROUTINE_ARGUMENTS];
  int64_t cells[MAX_ROUTINE_ARGUMENTS][2];
  const int64_t *status; // one of those, or NULL
} Invocation;

static inline int64_t width_of(const RoutineArgument *argument) {
  return dtype_info[argument->dtype].dlpack.bits / 8;
}

static inline int64_t greatest_integer(const Routine *routine) {
  return INT64_MAX >> (64 - routine->integer_bits);
}

// The tensor that the routine is given, unless the argument is copied.
static inline const Strided *home_of(const RoutineArgument *argument) {
  return argument->target ? argument->target : argument->source;
}

// Of an item's dimensions, the one that is number `order` from the fastest in the routine's layout.
static inline int64_t item_dim(const Routine *routine, const RoutineArgument *argument,
                               int64_t order) {
  return routine->is_column_major ? order : argument->item_rank - 1 - order;
}

static inline int64_t extent_in(const Strided *tensor, const RoutineArgument *argument,
                                int64_t dim) {
  return tensor ? tensor->shape[tensor->rank - argument->item_rank + dim] : 0;
}

static inline int64_t stride_in(const Strided *tensor, const RoutineArgument *argument,
                                int64_t dim) {
  return tensor->strides[tensor->rank - argument->item_rank + dim];
}

// The routine's item has room for both the source's and the target's.
static inline int64_t item_extent(const RoutineArgument *argument, int64_t dim) {
  int64_t from = extent_in(argument->source, argument, dim);
  int64_t to = extent_in(argument->target, argument, dim);
  return greatest_of(from, to);
}

static inline bool has_leading(const Routine *routine, const RoutineArgument *argument) {
  return argument + 1 < routine->arguments + routine->count && argument[1].role == ROLE_LEADING;
}

// The extent of a copied item along a dimension, with padding. Matrix rows or columns that lie a
// multiple of 1 KB apart would compete for a few of the cache's sets, so they get one more cache
// line.
static inline int64_t copied_extent(const Routine *routine, const RoutineArgument *argument,
                                    int64_t order) {
  enum { ALIASING_BYTES = 1024 };
  int64_t extent = item_extent(argument, item_dim(routine, argument, order));
  int64_t width = width_of(argument);
  bool pads = order == 0 && extent && extent % (ALIASING_BYTES / width) == 0;
  return pads && has_leading(routine, argument) && argument->is_copied ? extent + LINE_BYTES / width
                                                                       : extent;
}

// Points every argument but a tensor at its place. Scratch is in `memory`.
static inline void begin_invocation(Invocation *invocation, const Routine *routine, char *memory) {
  invocation->frame[INVOKE_ADDRESS] = (intptr_t)__atomic_load_n(routine->address, __ATOMIC_RELAXED);
  invocation->status = NULL;
  for (int64_t i = 0; i < routine->count; ++i) {
    const RoutineArgument *argument = &routine->arguments[i];
    bool is_in_memory = argument->role == ROLE_SCRATCH || argument->role == ROLE_WORKSPACE;
    if (argument->role == ROLE_STATUS)
      invocation->status = invocation->cells[i];
    memcpy(invocation->cells[i], argument->value, sizeof argument->value);
    invocation->frame[INVOKE_ARGUMENTS + i] = argument->role == ROLE_TEXT ? argument->value[0]
                                              : is_in_memory && memory
                                                  ? (intptr_t)(memory + argument->offset)
                                                  : (intptr_t)invocation->cells[i];
  }
}

// Calls the routine, and returns its status.
static inline int64_t invoke(Invocation *invocation, const Routine *routine) {
  if (routine->threading == ROUTINE_SERIAL)
    opsmith_rt_invoke_serially(routine, invocation->frame);
  else
    routine->invoke(invocation->frame);
  if (!invocation->status)
    return 0;
  return routine->integer_bits == 32 ? (int32_t)*invocation->status : *invocation->status;
}

#endif // OPSMITH_RUNTIME_ROUTINES_ITEMS_H
