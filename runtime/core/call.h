// The state of one call, from the binding of its arguments to the release of its memory.
#ifndef OPSMITH_RUNTIME_CORE_CALL_H
#define OPSMITH_RUNTIME_CORE_CALL_H

#include "runtime/core/arithmetic.h"
#include "runtime/generated.h"

typedef struct IndexArray {
  const DLTensor *tensor;
  const char *data; // its first element, where the CPU can read it
  int32_t part;     // its place in the subscript
  int32_t axis;     // the first that it indexes, in the caller's tensor
  int32_t dim;      // the same, in the hull
  int64_t trues;    // of a mask
} IndexArray;

// A subscript, resolved.
typedef struct Pick {
  int32_t parameter; // the tensor's
  // The view that its integers and slices give. The dimensions that its arrays index are whole.
  DLTensor hull;
  int64_t hull_shape[OPSMITH_MAX_RANK], hull_strides[OPSMITH_MAX_RANK];
  int32_t array_count;
  IndexArray arrays[OPSMITH_MAX_RANK];
  // `picked` is the shape of the result: the hull, with the arrays' common shape (the *block*) in
  // place of the `indexed` dimensions.
  uint64_t indexed;
  int32_t block_position, block_rank;
  DLTensor picked;
  int64_t picked_shape[OPSMITH_MAX_RANK];
  bool awaits_device; // its table is yet to be filled by a GPU
} Pick;

// A tensor as the op sees it through an `axes`, a `permutation` or a `reversal`.
typedef struct Arranged {
  const DLTensor *passed;
  DLTensor view;
  int64_t shape[OPSMITH_MAX_RANK], strides[OPSMITH_MAX_RANK];
} Arranged;

// Where a GPU kernel reports a failure that depends on data, such as an index out of range.
typedef struct DeviceFlag {
  void *memory;    // the call's own flag, or NULL until it needs one
  void *address;   // where the check at hand writes, or NULL if the call checks nothing
  int32_t value;   // what it writes there
  int32_t outcome; // what the call has read back
} DeviceFlag;

typedef struct Allocation {
  void *memory;
  bool is_on_gpu;
} Allocation;

// Two for each input's copy, two for each array of a subscript, one for each routine, and a few
// for the call.
enum { MOST_ALLOCATIONS = 2 * MAX_PARAMETERS + 2 * OPSMITH_MAX_RANK + MAX_ROUTINES + 10 };

// The size of `Call::records`, which spares most calls a `malloc` for the runtime's own arrays. It
// suffices for a few dozen tensors.
enum { RECORD_WORDS = 1024 };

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
  DeviceFlag flag;
  struct Mix *mix; // on a GPU, the launches of a list's runs that are yet to be queued
  void *partials;
  int64_t partial_bytes;
  int64_t scratch_bytes; // for each thread
  int64_t tile_bytes;    // for each thread, after its scratch
  int64_t scratch_threads;
  int64_t thread_limit; // 0 until it is first asked for
  char *scratch;
  uint64_t reserved_areas; // a bit for each
  int64_t area_bytes[AREAS];
  char *areas[AREAS];
  int32_t allocation_count;
  bool infers;
  bool is_unfit;     // a `when` has refused
  uint64_t absent;   // a bit for each tensor that is left out
  uint64_t numbers;  // a bit for each tensor that a number stands in for
  uint64_t tabled;   // a bit for the tensor whose subscript holds arrays
  uint64_t copied;   // a bit for each input that overlaps an output, and so has been copied
  double list_bytes; // of the list whose runs are under way
  // Each parameter's *current tensor*: the argument itself, its arranged view, what its subscript
  // picks, or the item of a list that is being checked. It is set for tensors and lists of them
  // alone.
  const DLTensor *tensors[MAX_PARAMETERS];
  const DLTensor *items[MAX_PARAMETERS];     // set for lists of tensors alone
  const DLTensor *originals[MAX_PARAMETERS]; // of the inputs that have been copied
  Allocation allocations[MOST_ALLOCATIONS];
  int64_t spare_words; // at the start of `records`
  int64_t records[RECORD_WORDS];
  Pick pick;
  Arranged arranged[MAX_ARRANGED];
} Call;

static inline Call *call_of(const int64_t *frame) { return (Call *)(intptr_t)frame[FRAME_CALL]; }

// The binding's dtype. Its type variable, if it has one, must have been decided.
static inline int dtype_of(const Call *call, const Binding *binding) {
  return binding->variable < 0 ? binding->dtype
                               : dtype_in_form(call->dtypes[binding->variable], binding->form);
}

// The length of a list, or 1 for a plain tensor.
static inline int64_t count_of(const Call *call, int32_t parameter) {
  return has_bit(call->table->lists, parameter)
             ? call->frame[call->table->bindings[parameter].list.length_slot]
             : 1;
}

static inline const DLTensor *items_of(const Call *call, int32_t parameter) {
  return has_bit(call->table->lists, parameter) ? call->items[parameter] : call->tensors[parameter];
}

// The current tensor as a message shows it: with its dimensions as the caller has them.
static inline const DLTensor *as_passed(const Call *call, int32_t parameter) {
  Arrangement arrangement = call->table->bindings[parameter].arrangement;
  const Arranged *arranged = &call->arranged[arrangement.number];
  return arrangement.kind && call->tensors[parameter] == &arranged->view ? arranged->passed
                                                                         : call->tensors[parameter];
}

// The argument if its bit is set in `given`, and else its default.
static inline const OpsmithValue *given_or_default(const Call *call, int32_t parameter,
                                                   const OpsmithValue *arguments, uint64_t given) {
  return has_bit(given, parameter) ? &arguments[parameter]
                                   : &call->table->bindings[parameter].scalar_default;
}

// The tensors and lists that have memory.
static inline uint64_t operands_of(const Call *call) {
  return (call->table->tensors & ~call->numbers & ~call->absent) | call->table->lists;
}

// Tells the runtime that this thread runs one of `count` tasks, and returns the earlier count.
// `opsmith_rt_streams` multiplies an output's size by it, since all the tasks share the cache.
int64_t opsmith_rt_swap_task_count(int64_t count);

// Marks what most calls never reach, so that it is not inlined into their path.
#define ASIDE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))

#endif // OPSMITH_RUNTIME_CORE_CALL_H
