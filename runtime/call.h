// One call in flight, and the steps that the runtime takes on it.
#ifndef OPSMITH_RUNTIME_CALL_H
#define OPSMITH_RUNTIME_CALL_H

#include "runtime/dtypes.h"
#include "runtime/generated.h"

typedef struct Call {
  const OpsmithOp *op;
  const OpTable *table;
  OpsmithContext *context; // may be NULL
  int64_t *frame;
  int32_t dtypes[MAX_TYPE_VARIABLES];       // -1 until a tensor decides
  int32_t dtype_owners[MAX_TYPE_VARIABLES]; // the tensor that decided
  int32_t device_types; // all the tensors' types, each xor-ed with the CPU's, and or-ed together
  DLDevice device;
  const struct Device *gpu; // set while a GPU's context is current
  uint64_t reach;           // on a GPU, the greatest magnitude of any offset or index
  int64_t scratch_bytes;    // for each thread
  int64_t scratch_threads;
  char *scratch;
  int32_t allocation_count;
  void *allocations[MAX_PARAMETERS + 1];
  const DLTensor *tensors[MAX_PARAMETERS]; // set for tensor parameters and results alone
} Call;

static inline Call *call_of(const int64_t *frame) { return (Call *)(intptr_t)frame[FRAME_CALL]; }

static inline const char *name_of(const Call *call, int32_t parameter) {
  return call->table->bindings[parameter].about.name;
}

static inline int64_t wrapping_product(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline uint64_t magnitude(int64_t step) {
  return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

typedef struct Span {
  uintptr_t begin, end; // equal if the tensor is empty
} Span;

static inline char *first_element(const DLTensor *tensor) {
  return (char *)((uintptr_t)tensor->data + tensor->byte_offset);
}

static inline const int64_t *plan_row(const int64_t *plan, int64_t number) {
  return plan + PLAN_ORIGIN + plan[PLAN_CURSORS] + number * (plan[PLAN_CURSORS] + 1);
}

// bind.c: arguments into the frame.
OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count);
OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type);
OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value);
OpsmithStatus opsmith_rt_result_shape(Call *call, int32_t parameter, OpsmithShape *shape);

// prepare.c: puts a tensor's pointer and strides in the frame.
void opsmith_rt_bind_view(Call *call, int32_t parameter, const DLTensor *tensor,
                          const int64_t *strides);
// Returns the tensor's strides in elements, which are written to `storage` if it has none.
const int64_t *opsmith_rt_strides(const DLTensor *tensor, int64_t *storage);

// overlap.c: neither tensor is empty. `lowest_to_highest` is the distance from the lowest byte of
// `a` up to the highest of `b`.
typedef enum Overlap { OVERLAP_NONE, OVERLAP_UNKNOWN, OVERLAP_CERTAIN } Overlap;
__attribute__((noinline)) Overlap opsmith_rt_overlap(const DLTensor *a, const DLTensor *b,
                                                     uint64_t lowest_to_highest);
Overlap opsmith_rt_self_overlap(const DLTensor *tensor);

// place.c
__attribute__((noinline)) OpsmithStatus opsmith_rt_choose_device(Call *call, uint64_t tensors);

// cuda/launch.c: entering checks the tensors' alignment, and makes their device current. The others
// are for a call that has entered.
__attribute__((noinline)) OpsmithStatus opsmith_rt_enter_device(Call *call, const Span *spans);
__attribute__((noinline)) void opsmith_rt_leave_device(Call *call);
__attribute__((noinline)) void *opsmith_rt_device_allocate(const Call *call, int64_t bytes);
__attribute__((noinline)) void opsmith_rt_device_release(const Call *call, void *memory);
__attribute__((noinline)) OpsmithStatus opsmith_rt_device_snapshot(Call *call, int32_t parameter,
                                                                   Span span);

// scalar.c
OpsmithStatus opsmith_rt_bind_scalar(Call *call, int32_t parameter, const OpsmithValue *value);

// scratch.c: the memory is released when the call ends.
OpsmithStatus opsmith_rt_allocate(Call *call, int64_t bytes, char **memory);
OpsmithStatus opsmith_rt_allocate_scratch(Call *call);
void opsmith_rt_release(Call *call);

// snapshot.c: copies an input, and binds the copy in its place.
__attribute__((noinline)) OpsmithStatus opsmith_rt_snapshot(Call *call, int32_t parameter);

// threads.c
int64_t opsmith_rt_thread_limit(const Call *call);

// message.c: writes "op: ..." to the context and returns `status`.
__attribute__((cold, noinline, format(printf, 3, 4))) OpsmithStatus
opsmith_rt_fail(const Call *call, OpsmithStatus status, const char *format, ...);
// Appends to a string, and cuts what does not fit.
__attribute__((format(printf, 3, 4))) void opsmith_rt_append(char *text, size_t capacity,
                                                             const char *format, ...);
typedef struct Text {
  char chars[200];
} Text;
__attribute__((cold, noinline)) Text opsmith_rt_tuple(const int64_t *items, int64_t count);
__attribute__((cold, noinline)) Text opsmith_rt_dtype_names(uint32_t dtypes);
__attribute__((cold, noinline)) const char *opsmith_rt_kind_name(const OpsmithValue *value);

#endif // OPSMITH_RUNTIME_CALL_H
