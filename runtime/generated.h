// The contract between the runtime and generated code: the tables that the compiler emits, and the
// functions that its code calls. Every library holds its own copy of the runtime, so this contract
// is private and may change in any release.
//
// A call's state is its *frame*, an array of 64-bit slots. The runtime copies the arguments in,
// the op's `solve` function derives and checks the sizes, and a kernel reads them.
#ifndef OPSMITH_RUNTIME_GENERATED_H
#define OPSMITH_RUNTIME_GENERATED_H

#include "runtime/dtypes.h"
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  MAX_PARAMETERS = 64, // results included
  MAX_TYPE_VARIABLES = 4,
  CPU_LEVELS = 4,          // x86-64, then v2, v3 and v4. Other architectures have level 0 alone.
  CUDA_LEVEL = CPU_LEVELS, // the host code that launches kernels
  LEVELS,
};

// The slots that open every frame. Bit i of FRAME_GIVEN says that argument i was passed.
enum { FRAME_CALL, FRAME_GIVEN, FRAME_HEADER };
// A pack's slots.
enum { PACK_COUNT, PACK_RANK, PACK_DIMS, PACK_SLOTS = PACK_DIMS + OPSMITH_MAX_RANK };
// A tensor's slots are its data pointer, an extent and a byte stride for each dimension outside
// its pack, and then the byte strides of its pack.
enum { TENSOR_DATA, TENSOR_DIMS };
// A scalar takes two slots, for the parts of a complex number.
enum { SCALAR_SLOTS = 2 };

typedef enum PackRole {
  PACK_NONE,
  PACK_DEFINES, // gives the pack its shape
  PACK_MATCHES, // must have exactly that shape
  PACK_JOINS,   // broadcasts, and may widen the shape
  PACK_FOLLOWS, // broadcasts to the shape as it is
} PackRole;

// How one parameter or result enters the frame.
typedef struct Binding {
  OpsmithParameter about;
  int32_t slot;
  int32_t variable;   // its type variable, or -1
  int32_t dtype;      // its dtype, if it has no variable
  int32_t named_rank; // the dimensions outside its pack
  int32_t pack_role;
  int32_t pack_position;
  int32_t pack_slot;
  int32_t pack_owner;          // the parameter that defines the pack
  bool broadcasts;             // its pack may be narrower than the call's
  uint64_t may_alias;          // the outputs that this input is read in step with
  OpsmithValue scalar_default; // `solve` supplies the defaults of indices
} Binding;

typedef struct TypeVariable {
  uint32_t allowed; // a bit per dtype
  int32_t fallback; // its default dtype, or -1
} TypeVariable;

typedef int32_t (*GeneratedFunction)(int64_t *frame);

// The JIT's way to fill a table's empty entries. `dtypes` is NULL for `solve`. It stores the
// function in `*entry`, or returns false with a message.
typedef struct LazyCompiler {
  bool (*compile)(struct LazyCompiler *self, const OpsmithOp *op, const int32_t *dtypes,
                  int32_t level, GeneratedFunction *entry, char *message, size_t capacity);
} LazyCompiler;

// What `OpsmithOp::implementation` points to.
typedef struct OpTable {
  int32_t slot_count;
  int32_t variable_count;
  uint32_t levels; // a bit for each that the library has code for
  TypeVariable variables[MAX_TYPE_VARIABLES];
  // A bit for each binding that is a tensor, is written, is a scalar, or has no default.
  uint64_t tensors, outputs, scalars, required;
  const Binding *bindings;      // parameters, then results
  GeneratedFunction *functions; // indexed as below
  LazyCompiler *lazy;           // NULL in a library that was compiled ahead of time
} OpTable;

// `solve` comes first, and then the kernels, by each variable's dtype and last by level.
enum { SOLVE_ENTRY };
static inline size_t kernel_entry(const int32_t *dtypes, int32_t count, int32_t level) {
  size_t instance = 0;
  for (int32_t i = 0; i < count; ++i)
    instance = instance * DTYPE_COUNT + dtypes[i];
  return SOLVE_ENTRY + 1 + instance * LEVELS + level;
}

OpsmithStatus opsmith_rt_call(const OpsmithOp *op, const OpsmithValue *arguments,
                              int32_t argument_count, const OpsmithValue *results,
                              int32_t result_count, OpsmithContext *context);
OpsmithStatus opsmith_rt_infer(const OpsmithOp *op, const OpsmithValue *arguments,
                               int32_t argument_count, const DLDataType *dtype,
                               OpsmithShape *shapes, int32_t shape_count, OpsmithContext *context);

// Reports a refusal and returns `status`. Each "{}" in `text` takes the next of `values`, and "{{"
// is a brace. The arguments whose bits are set in `blamed` are then described.
int32_t opsmith_rt_refuse(int64_t *frame, int32_t status, const char *text, const int64_t *values,
                          uint64_t blamed);

// Asks for `bytes` of scratch for each thread of a nest with that many iterations.
void opsmith_rt_reserve(int64_t *frame, int64_t bytes, int64_t iterations);
// The last step that can refuse: checks the pointers, settles overlap and allocates scratch.
int32_t opsmith_rt_prepare(int64_t *frame);
void *opsmith_rt_scratch(int64_t *frame, int64_t share);

// The byte offset of a pack's element number `flat`, in row-major order.
int64_t opsmith_rt_pack_offset(const int64_t *pack, const int64_t *strides, int64_t flat);

// Of numbers that are not negative. The inverse is of a number that is coprime to the modulus.
int64_t opsmith_rt_gcd(int64_t a, int64_t b);
int64_t opsmith_rt_inverse(int64_t number, int64_t modulus);

// A nest is described to the planner by an array of constants, which ends in each cursor's element
// width (0 if it is no address), and by one *row* per axis: an extent, then each cursor's step. In
// the row of a pack these are pointers, and a step of 0 stands for all zeros.
enum { NEST_AXES, NEST_CURSORS, NEST_PACKS, NEST_ORDERED, NEST_WIDTHS };
// A plan is this header, each cursor's offset at the origin, and the rows, innermost first.
enum { PLAN_RANK, PLAN_CURSORS, PLAN_ELEMENTS, PLAN_ORIGIN };
// A walk yields blocks of BLOCK_RANK axes. Its state is this header, which starts with the block's
// extents, innermost first; each cursor's offset; and an index per row.
enum { BLOCK_RANK = 3 };
enum { WALK_LEFT = BLOCK_RANK, WALK_LEVEL, WALK_OFFSETS };
// Axes of extent 1 are dropped and the element count fits in 63 bits, so this many rows suffice.
enum { PLAN_ROWS = 64 };
// Neighbours this far apart share no cache line, so the planner brings a closer axis into the rows.
enum { FAR_STEP = 64 };

void opsmith_rt_plan(int64_t *plan, const int64_t *nest, const int64_t *rows);
void opsmith_rt_walk_begin(int64_t *walk, const int64_t *plan, int64_t share, int64_t shares);
int32_t opsmith_rt_walk_next(int64_t *walk, const int64_t *plan);

// How many threads pay for a plan whose iterations each cost as much as moving `cost` bytes.
int64_t opsmith_rt_grain(int64_t *frame, const int64_t *plan, int64_t cost);
// The calling thread's number in its team, and the team's size, given what `grain` returned.
int64_t opsmith_rt_share(int64_t threads);
int64_t opsmith_rt_shares(int64_t threads);

// The `omp` dialect lowers to LLVM's OpenMP interface. These serve it from libgomp, and the
// compiler renames the calls so that a host's own calls to libomp never land here.
typedef void (*ParallelRegion)(int32_t *global_id, int32_t *team_id, void *captures);
int32_t opsmith_rt_kmpc_global_thread_num(void *location);
void opsmith_rt_kmpc_push_num_threads(void *location, int32_t global_id, int32_t threads);
void opsmith_rt_kmpc_fork_call(void *location, int32_t capture_count, ParallelRegion region, ...);

// Facts about the machine, read when the library loads.
int32_t opsmith_rt_cpu_level(void);
// The size from which an output is better written past the cache.
int64_t opsmith_rt_streaming_bytes(void);

// Every function that generated code or its tables refer to, for the JIT to link.
// clang-format off
#define OPSMITH_RUNTIME_FUNCTIONS(X)                                                               \
  X(call) X(infer) X(refuse) X(reserve) X(prepare) X(scratch) X(pack_offset) X(plan) X(walk_begin) \
  X(walk_next) X(grain) X(share) X(shares) X(kmpc_global_thread_num) X(kmpc_push_num_threads)      \
  X(kmpc_fork_call) X(streaming_bytes) X(gcd) X(inverse)
// clang-format on

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_GENERATED_H
