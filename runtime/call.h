// One call in flight, and the steps that the runtime takes on it.
#ifndef OPSMITH_RUNTIME_CALL_H
#define OPSMITH_RUNTIME_CALL_H

#include "runtime/dtypes.h"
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
  // What its integers and slices leave. The dimensions that its arrays index are whole.
  DLTensor hull;
  int64_t hull_shape[OPSMITH_MAX_RANK], hull_strides[OPSMITH_MAX_RANK];
  int32_t array_count;
  IndexArray arrays[OPSMITH_MAX_RANK];
  // In what the arrays pick, their common shape is a block in place of the `indexed` dimensions.
  uint64_t indexed;
  int32_t block_position, block_rank;
  DLTensor picked;
  int64_t picked_shape[OPSMITH_MAX_RANK];
} Pick;

typedef struct Allocation {
  void *memory;
  bool is_on_gpu;
} Allocation;

// Two for each input's copy, two for each array of a subscript, one for each routine, and a few
// for the call.
enum { MOST_ALLOCATIONS = 2 * MAX_PARAMETERS + 2 * OPSMITH_MAX_RANK + MAX_ROUTINES + 8 };

// Enough for what the runtime notes about a few dozen tensors.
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
  int64_t flag;             // on a GPU, what a kernel's check came to
  int64_t scratch_bytes;    // for each thread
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
  // Set for tensors and lists of them alone. For a list, it is the item at hand.
  const DLTensor *tensors[MAX_PARAMETERS];
  const DLTensor *items[MAX_PARAMETERS];     // set for lists of tensors alone
  const DLTensor *originals[MAX_PARAMETERS]; // of the inputs that have been copied
  Allocation allocations[MOST_ALLOCATIONS];
  int64_t spare_words; // at the start of `records`
  int64_t records[RECORD_WORDS];
  Pick pick;
} Call;

typedef struct Text {
  char chars[200];
} Text;

typedef struct Span {
  uintptr_t begin, end; // equal if the tensor is empty
} Span;

static inline Call *call_of(const int64_t *frame) { return (Call *)(intptr_t)frame[FRAME_CALL]; }

static inline bool has_bit(uint64_t bits, int64_t number) { return bits >> number & 1; }

// Once its variable, if it has one, is decided.
static inline int dtype_of(const Call *call, const Binding *binding) {
  return binding->variable < 0 ? binding->dtype
                               : dtype_in_form(call->dtypes[binding->variable], binding->form);
}

// How many tensors a tensor or a list of them is.
static inline int64_t count_of(const Call *call, int32_t parameter) {
  return has_bit(call->table->lists, parameter)
             ? call->frame[call->table->bindings[parameter].list.length_slot]
             : 1;
}

static inline const DLTensor *items_of(const Call *call, int32_t parameter) {
  return has_bit(call->table->lists, parameter) ? call->items[parameter] : call->tensors[parameter];
}

// The tensors and lists that have memory.
static inline uint64_t operands_of(const Call *call) {
  return (call->table->tensors & ~call->numbers & ~call->absent) | call->table->lists;
}

static inline int64_t wrapping_product(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline uint64_t magnitude(int64_t step) {
  return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

enum { LINE_BYTES = 64 };

static inline int64_t least_of(int64_t a, int64_t b) { return a < b ? a : b; }

// Of a count that is positive.
static inline int64_t divide_up(int64_t count, int64_t size) { return (count - 1) / size + 1; }

static inline bool has_negative_size(const DLTensor *tensor) {
  int64_t signs = 0;
  for (int32_t i = 0; i < tensor->ndim; ++i)
    signs |= tensor->shape[i];
  return signs < 0;
}

static inline char *first_element(const DLTensor *tensor) {
  return (char *)((uintptr_t)tensor->data + tensor->byte_offset);
}

static inline const int64_t *plan_row(const int64_t *plan, int64_t number) {
  return plan + PLAN_ORIGIN + plan[PLAN_CURSORS] + number * (plan[PLAN_CURSORS] + 1);
}

// How far an address goes in one step along a row of the plan. Another pointer may be anywhere.
static inline uint64_t plan_distance(const int64_t *plan, int64_t number, int64_t cursor) {
  if (cursor < 64 && has_bit(plan[PLAN_TABLED], cursor) && has_bit(plan[PLAN_JUMPS], number))
    return INT64_MAX;
  return magnitude(plan_row(plan, number)[1 + cursor]);
}

// Where a binding's packs lie among a tensor's dimensions.
typedef struct Places {
  int32_t start[MAX_PACKS], rank[MAX_PACKS];
} Places;

// Of two packs, the first has its rank in the frame. The last takes what is left.
static inline Places places_of(const int64_t *frame, const Binding *binding, int32_t rank,
                               int32_t packs) {
  int32_t packed = packs ? rank - binding->named_rank : 0;
  int32_t first = packs > 1 ? (int32_t)frame[binding->packs[0].slot + PACK_RANK] : packed;
  return (Places){{binding->packs[0].position, binding->packs[1].position + first},
                  {first, packed - first}};
}

static inline int32_t dim_of(const Binding *binding, const Places *places, int32_t named) {
  return named + (named >= binding->packs[0].position ? places->rank[0] : 0) +
         (named >= binding->packs[1].position ? places->rank[1] : 0);
}

// How many leading dimensions a tensor that stretches does without.
static inline int32_t missing_dims(const Binding *binding, const DLTensor *tensor, int32_t packs) {
  return packs ? 0 : binding->named_rank - tensor->ndim;
}

// Calls an inlined function with the binding's number of packs as a last, constant argument. Small
// calls take a tenth longer if it is left a variable.
#define WITH_PACKS(binding, function, ...)                                                         \
  ((binding)->pack_count == 0   ? function(__VA_ARGS__, 0)                                         \
   : (binding)->pack_count == 1 ? function(__VA_ARGS__, 1)                                         \
                                : function(__VA_ARGS__, 2))

// Marks what most calls never reach, so that it is not inlined into their path.
#define ASIDE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))

// overloads.c: finds the def that the arguments fit. `holds` tests one that has a `when`.
typedef bool (*WhenTest)(const OpsmithOp *op, const OpsmithValue *arguments, int32_t count);
ASIDE OpsmithStatus opsmith_rt_choose_overload(const OpsmithOp **op, const OpsmithValue *arguments,
                                               int32_t count, OpsmithContext *context,
                                               WhenTest holds);

// bind.c: arguments into the frame.
OpsmithStatus opsmith_rt_bind_arguments(Call *call, const OpsmithValue *arguments, int32_t count);
OpsmithStatus opsmith_rt_bind_dtype(Call *call, int32_t parameter, DLDataType type);
OpsmithStatus opsmith_rt_bind_result(Call *call, int32_t parameter, const OpsmithValue *value);
// Checks that the tensor is well formed and of a fitting dtype, and makes it the one at hand.
OpsmithStatus opsmith_rt_accept_tensor(Call *call, int32_t parameter, const DLTensor *tensor);
COLD OpsmithStatus opsmith_rt_wrong_kind(Call *call, int32_t parameter, const char *expected,
                                         const OpsmithValue *value);

// shapes.c: these are about the tensor at hand.
OpsmithStatus opsmith_rt_bind_shape(Call *call, int32_t parameter, const OpsmithValue *arguments,
                                    uint64_t given);
// Once every input has been bound.
OpsmithStatus opsmith_rt_check_packs(Call *call, int32_t parameter);
// Once the frame holds all its sizes.
OpsmithStatus opsmith_rt_check_shape(Call *call, int32_t parameter);
OpsmithStatus opsmith_rt_expected_shape(Call *call, int32_t parameter, OpsmithShape *shape);
// Multiplies `*count` by the dims. Returns false on overflow; an empty shape never overflows.
bool opsmith_rt_multiply_dims(const int64_t *dims, int64_t rank, int64_t *count);
// Widens a pack to hold `dims` too. Returns false if a size disagrees.
bool opsmith_rt_widen_pack(int64_t *pack, const int64_t *dims, int64_t rank);

// lists.c: binding an input list leaves its first item at hand.
ASIDE OpsmithStatus opsmith_rt_bind_list(Call *call, int32_t parameter, const OpsmithValue *value);
ASIDE OpsmithStatus opsmith_rt_check_items(Call *call, int32_t parameter);
// Puts an item's `each` size or pack in the frame. Item 0 of no sizes has size 0.
void opsmith_rt_select_item(const Call *call, int64_t *frame, int32_t parameter, int64_t item);

// subscript.c: replaces the tensor at hand by what the subscript picks from it.
ASIDE OpsmithStatus opsmith_rt_bind_subscript(Call *call, int32_t parameter,
                                              const OpsmithValue *subscript);
// entries.c: reads a subscript's arrays.
OpsmithStatus opsmith_rt_count_trues(Call *call, IndexArray *mask);
ASIDE OpsmithStatus opsmith_rt_tabulate(Call *call);

// prepare.c: puts a tensor's pointer and strides in the frame.
void opsmith_rt_bind_view(int64_t *frame, const Binding *binding, const DLTensor *tensor,
                          const int64_t *strides);
// Returns the tensor's strides in elements, which are written to `storage` if it has none.
const int64_t *opsmith_rt_strides(const DLTensor *tensor, int64_t *storage);
// Returns false if the span overflows.
bool opsmith_rt_span(const DLTensor *tensor, Span *span);
// Whether they have one shape, and the same strides wherever those matter.
bool opsmith_rt_same_layout(const DLTensor *a, const DLTensor *b);

// overlap.c: neither tensor is empty. `lowest_to_highest` is the distance from the lowest byte of
// `a` up to the highest of `b`. A search counts `*tries` down, and gives up when none is left.
// OUTPUT_TRIES take some tens of milliseconds, and only a contrived layout needs that many.
typedef enum Overlap { OVERLAP_NONE, OVERLAP_UNKNOWN, OVERLAP_CERTAIN } Overlap;
enum { OUTPUT_TRIES = 1 << 22 };
Overlap opsmith_rt_overlap(const DLTensor *a, const DLTensor *b, uint64_t lowest_to_highest,
                           int64_t *tries);
Overlap opsmith_rt_self_overlap(const DLTensor *tensor);

// separate.c: refuses outputs that overlap, and copies the inputs that overlap them.
ASIDE OpsmithStatus opsmith_rt_separate(Call *call);

// snapshot.c: copies the items of an input that are chosen, and binds the copies in their place.
typedef bool (*ItemChooser)(const void *state, int32_t parameter, int64_t item);
OpsmithStatus opsmith_rt_snapshot(Call *call, int32_t parameter, ItemChooser is_chosen,
                                  const void *state);
// Writes the copies back, so that a call which fails in place does not destroy its inputs.
COLD void opsmith_rt_restore_inputs(Call *call);

// place.c
DLDevice opsmith_rt_device_of(const DLTensor *tensor);
Text opsmith_rt_device_name(DLDevice device);
ASIDE OpsmithStatus opsmith_rt_choose_device(Call *call);

// cuda/launch.c: admitting checks the alignment of the tensor at hand. Entering makes the call's
// device current, and the others are for a call that has entered.
ASIDE OpsmithStatus opsmith_rt_admit_to_device(Call *call, int32_t parameter, Span span);
ASIDE OpsmithStatus opsmith_rt_enter_device(Call *call);
ASIDE void opsmith_rt_leave_device(Call *call);
// cuda/memory.c
ASIDE void *opsmith_rt_device_allocate(const Call *call, int64_t bytes);
ASIDE void opsmith_rt_device_release(const Call *call, void *memory);
OpsmithStatus opsmith_rt_device_copy(const Call *call, void *to, const void *from, size_t bytes);
// A copy to or from the host, which is waited for.
OpsmithStatus opsmith_rt_transfer(Call *call, void *to, const void *from, size_t bytes);

// scalar.c
OpsmithStatus opsmith_rt_bind_scalar(Call *call, int32_t parameter, const OpsmithValue *value);

// scratch.c: the memory is stored in `*pointer`, and released when the call ends. Negative `bytes`
// stand for an overflow.
OpsmithStatus opsmith_rt_allocate(Call *call, int64_t bytes, bool is_on_gpu, void *pointer);
// Host memory for the runtime's own records, which is on the stack while that has room.
OpsmithStatus opsmith_rt_allocate_records(Call *call, int64_t bytes, void *pointer);
OpsmithStatus opsmith_rt_allocate_scratch(Call *call);
void opsmith_rt_release(Call *call);

// threads.c
int64_t opsmith_rt_thread_limit(Call *call);
// That limit, or 1 if there is no room for the threads' stacks. It may make system calls.
int64_t opsmith_rt_threads_with_room(Call *call);
// How many threads pay for work that is worth moving so many bytes.
int64_t opsmith_rt_threads_for(Call *call, double bytes);
// Calls `task` on each of that many threads.
void opsmith_rt_fork(int32_t threads, ParallelRegion task, void *captures);

// What OpenMP gives the calling thread's regions: that many threads, or if it is dynamic, fewer.
typedef struct Team {
  int32_t threads;
  bool is_dynamic;
} Team;
Team opsmith_rt_team(void);
// Sets that, and returns what it was.
Team opsmith_rt_swap_team(Team team);

// symbols.c: loads the routine's library, and notes its address.
struct Routine;
OpsmithStatus opsmith_rt_find_routine(const Call *call, const struct Routine *routine);
// Refuses the call if LAPACK would find no memory, with `routine->threads` threads calling it.
OpsmithStatus opsmith_rt_check_lapack_room(const Call *call, const struct Routine *routine);
// Keeps a LAPACK that has its own pool of threads to one thread. Returns the count to resume with.
int opsmith_rt_pause_lapack_pool(void);
void opsmith_rt_resume_lapack_pool(int threads);

// message.c: writes "op: ..." to the context and returns `status`.
COLD __attribute__((format(printf, 3, 4))) OpsmithStatus opsmith_rt_fail(const Call *call,
                                                                         OpsmithStatus status,
                                                                         const char *format, ...);
// Appends to a string, and cuts what does not fit.
__attribute__((format(printf, 3, 4))) void opsmith_rt_append(char *text, size_t capacity,
                                                             const char *format, ...);
// "x", or for the tensor at hand "xs[3]" or "x[index]".
COLD Text opsmith_rt_name(const Call *call, int32_t parameter);
#define NAME_OF(call, parameter) (opsmith_rt_name(call, parameter).chars)
COLD Text opsmith_rt_tuple(const int64_t *items, int64_t count);
COLD Text opsmith_rt_shape_text(const DLTensor *tensor);
COLD OpsmithStatus opsmith_rt_negative_size(Call *call, int32_t parameter, const DLTensor *tensor);
// "[2, 0]", for the element at a byte offset from the first.
COLD Text opsmith_rt_position_text(const DLTensor *tensor, int64_t offset);
// "2, 0", for element number `flat` of a shape, in row-major order.
COLD Text opsmith_rt_indices_text(const int64_t *shape, int64_t rank, int64_t flat);
COLD Text opsmith_rt_dtype_names(uint32_t dtypes);
COLD const char *opsmith_rt_kind_name(const OpsmithValue *value);

#endif // OPSMITH_RUNTIME_CALL_H
