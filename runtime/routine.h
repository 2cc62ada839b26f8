// How generated code describes an `extern` to the runtime. Every field is one word.
#ifndef OPSMITH_RUNTIME_ROUTINE_H
#define OPSMITH_RUNTIME_ROUTINE_H

#include "runtime/generated.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_ROUTINE_ARGUMENTS = 48 };

#define OPSMITH_DEFAULT_LAPACK "libopenblas.so.0"

// A tensor, with strides in bytes.
typedef struct Strided {
  const char *name;
  char *data;
  int64_t rank;
  int64_t shape[OPSMITH_MAX_RANK], strides[OPSMITH_MAX_RANK];
} Strided;

// What the word of an argument points to.
typedef enum RoutineRole {
  ROLE_VALUE,     // a copy of `value`
  ROLE_TEXT,      // what `value` points to
  ROLE_TENSOR,    // an item
  ROLE_LEADING,   // the leading dimension of the argument before
  ROLE_SCRATCH,   // `value` elements
  ROLE_WORKSPACE, // as many as the routine asks for, and at least `value`
  ROLE_LENGTH,    // the element count of the argument before
  ROLE_STATUS,    // an integer that is 0 unless the routine has failed
} RoutineRole;

typedef struct RoutineArgument {
  int64_t role;
  int64_t value[2];
  int64_t dtype; // of a tensor, of scratch or of a workspace
  // Of a tensor. It is read from the source and written to the target, and either may be NULL.
  const Strided *source, *target;
  int64_t item_rank;
  int64_t is_overwritten;
  GeneratedFunction copy;
  // Planning adds these. What is copied lies at an offset of a thread's memory.
  int64_t is_copied, offset, item_bytes;
} RoutineArgument;

typedef enum RoutineThreading { ROUTINE_SAFE, ROUTINE_SERIAL, ROUTINE_THREADED } RoutineThreading;

typedef struct Routine {
  const char *symbol;
  const char *library; // NULL for the process itself
  int64_t is_lapack;
  void **address; // where the routine is noted once it has been found
  GeneratedFunction invoke;
  int64_t integer_bits, is_column_major, threading;
  int64_t failure; // the call's status if the routine's is not 0
  const char *message;
  int64_t is_skipped; // its `skip if` holds
  int64_t count;
  RoutineArgument *arguments;
  // Planning adds these. Threads take up to `run` neighbouring items at a time.
  const int64_t *batch;
  int64_t batch_rank, items, run_dim, run;
  int64_t threads, uses_own_threads, thread_bytes;
  char *memory;
} Routine;

// The frame of `invoke`: the routine's address, and then a pointer for each argument.
enum { INVOKE_ADDRESS, INVOKE_ARGUMENTS };
// The frame of `copy`, which moves a pack of elements.
enum {
  COPY_TO = FRAME_HEADER,
  COPY_FROM,
  COPY_PACK,
  COPY_TO_STRIDES = (int)COPY_PACK + PACK_SLOTS,
  COPY_FROM_STRIDES = COPY_TO_STRIDES + OPSMITH_MAX_RANK,
  COPY_SLOTS = COPY_FROM_STRIDES + OPSMITH_MAX_RANK
};

// These append to a tensor, or refuse the call if it would have too many dimensions.
int32_t opsmith_rt_add_dim(int64_t *frame, Strided *tensor, int64_t size, int64_t stride);
int32_t opsmith_rt_add_pack(int64_t *frame, Strided *tensor, const int64_t *pack,
                            const int64_t *strides);
// Finds the routine, asks it for its workspace, and allocates. It writes to no tensor.
int32_t opsmith_rt_plan_routine(int64_t *frame, Routine *routine);
int32_t opsmith_rt_run_routine(int64_t *frame, Routine *routine);

#define OPSMITH_ROUTINE_FUNCTIONS(X) X(add_dim) X(add_pack) X(plan_routine) X(run_routine)

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_ROUTINE_H
