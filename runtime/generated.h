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
  MAX_ROUTINES = 32, // the `extern`s of one op
  MAX_PACKS = 2,     // of one tensor
  MAX_ARRANGED = 8,  // the tensors that one op sees through `axes`, `permutation` or `reversal`
  CPU_LEVELS = 4,    // x86-64, then v2, v3 and v4. Other architectures have level 0 alone.
  CUDA_LEVEL = CPU_LEVELS, // the host code that launches kernels
  LEVELS,
};

// The slots that open every frame. Bit i of FRAME_GIVEN says that argument i was passed.
enum { FRAME_CALL, FRAME_GIVEN, FRAME_HEADER };
// A pack's slots. An `index<%pack>` has them too, with its integers in place of the dimensions.
enum { PACK_COUNT, PACK_RANK, PACK_DIMS, PACK_SLOTS = PACK_DIMS + OPSMITH_MAX_RANK };
// A tensor's slots are its data pointer, an extent and a byte stride for each dimension outside
// its packs, and then the byte strides of each pack.
enum { TENSOR_DATA, TENSOR_DIMS };
// A scalar takes two slots, for the parts of a complex number.
enum { SCALAR_SLOTS = 2 };
// These follow the slots of a tensor in whose place a number may be passed.
enum { NUMBER_IS_GIVEN, NUMBER_VALUE, NUMBER_SLOTS = NUMBER_VALUE + SCALAR_SLOTS };

// A statement sees its lists one *run* at a time: neighbouring items with the same sizes and
// strides. A list has a tensor's slots, followed by a table of the run's data pointers, and its own
// data pointer has every bit that is set in one of those. Lists of one length share RUN_WORDS,
// which is half of a GPU kernel's parameters.
enum { RUN_WORDS = 256 };
// The slots of a size that is the length of a list.
enum { LENGTH_WHOLE, LENGTH_RUN_FIRST, LENGTH_RUN, LENGTH_SLOTS };
// The slots of an `each` size. In its sum, item i of the run starts at shift + i * value.
enum { EACH_VALUE, EACH_SHIFT, EACH_SLOTS };
// The slots of a subscript. If it holds arrays, they make a table of data pointers, which has byte
// strides along the tensor's pack. Otherwise the table is NULL.
enum { SUBSCRIPT_TABLE, SUBSCRIPT_STRIDES, SUBSCRIPT_SLOTS = SUBSCRIPT_STRIDES + OPSMITH_MAX_RANK };

typedef enum PackRole {
  PACK_DEFINES, // gives the pack its shape
  PACK_MATCHES, // must have exactly that shape
  PACK_SOLVED,  // must have exactly the shape that `solve` gives a `let *%pack`
  PACK_JOINS,   // broadcasts, and may widen the shape
  PACK_FOLLOWS, // broadcasts to the shape as it is
} PackRole;

typedef struct PackUse {
  int32_t role;
  int32_t position; // the named dimensions before it; all of them, if there is no such pack
  int32_t slot;
  int32_t owner; // the parameter that defines the pack
} PackUse;

// An axis counts the dimensions of a tensor that has the two packs and `named_rank` more.
typedef struct AxisUse {
  int32_t parameter; // or -1
  int32_t named_rank;
  int32_t position;
} AxisUse;

// How a parameter rearranges a tensor's dimensions before the op sees them.
typedef enum ArrangementKind {
  ARRANGE_NOTHING,
  ARRANGE_PERMUTATION,
  ARRANGE_REVERSAL,
  ARRANGE_AXES,        // moves the listed dimensions to the end
  ARRANGE_MERGED_AXES, // the same, and then sorts and merges them, which the op cannot observe
} ArrangementKind;

typedef struct Arrangement {
  int32_t kind;
  int32_t parameter; // the one that lists the dimensions
  int32_t number;    // among the op's arranged tensors
  int32_t first;     // the first tensor that the same parameter arranges
} Arrangement;

typedef struct ListUse {
  int32_t length_slot;
  int32_t length_owner; // the parameter that defines the length, or -1 if `solve` does
  int32_t capacity;     // of its table
  int32_t each_owner;   // the parameter that defines its `each` size or pack, or -1
  int32_t each_dim;     // which named dimension that size is, or -1
  int32_t each_slot, sum_slot;
} ListUse;

// How one parameter or result enters the frame.
typedef struct Binding {
  OpsmithParameter about;
  int32_t slot;
  int32_t tail_slot;  // a list's table, or the slots for a number
  int32_t variable;   // its type variable, or -1
  int32_t dtype;      // its dtype, if it has no variable
  int32_t form;       // a DTypeForm of the variable, which an earlier tensor has then decided
  int32_t named_rank; // the dimensions outside its packs
  int32_t pack_count;
  bool stretches;           // it broadcasts to those dimensions, and has no pack
  PackUse packs[MAX_PACKS]; // an `index<%pack>` has its pack as the first
  AxisUse axis;             // what gives the first pack its rank
  Arrangement arrangement;
  ListUse list;
  int32_t subscript;                     // the parameter that subscripts it, or -1
  int32_t number_variable, number_dtype; // as above, for a number in its place
  // `solve` supplies the defaults of plain indices. That of `all` dimensions has the kind DEFAULT.
  OpsmithValue scalar_default;
} Binding;

typedef struct TypeVariable {
  uint32_t allowed; // a bit per dtype
  int32_t fallback; // its default dtype, or -1
  int32_t widens;   // the variable whose wide dtype is its default instead, or -1
} TypeVariable;

// A call is refused for this reason if the dtype of each type variable is in that variable's set.
typedef struct ExcludedDTypes {
  uint32_t sets[MAX_TYPE_VARIABLES];
  const char *reason;
} ExcludedDTypes;

typedef int32_t (*GeneratedFunction)(int64_t *frame);

// An op's `specialize` clause marks up to MAX_SPECIALIZED sizes. The JIT compiles a kernel for the
// values that a call gives them, if each is from 1 to LARGEST_SPECIALIZED or the clause lists them.
enum { MAX_SPECIALIZED = 4, LARGEST_SPECIALIZED = 32 };

// A kernel for one set of values of those sizes. An op's kernels form a list, which only grows.
typedef struct Specialized {
  const struct Specialized *next;
  int64_t entry; // the number of the general kernel that it stands in for
  int64_t values[MAX_SPECIALIZED];
  GeneratedFunction function;
} Specialized;

// The JIT's way to fill a table's empty entries. `dtypes` is NULL for `solve`. It stores the
// function in `*entry`, or fails with a message. `values` is NULL, or those to specialize on.
typedef struct LazyCompiler {
  OpsmithStatus (*compile)(struct LazyCompiler *self, const OpsmithOp *op, const int32_t *dtypes,
                           const int64_t *values, int32_t level, GeneratedFunction *entry,
                           char *message, size_t capacity);
} LazyCompiler;

// What `OpsmithOp::implementation` points to.
typedef struct OpTable {
  int32_t slot_count;
  int32_t variable_count;
  uint32_t levels; // a bit for each that the library has code for
  TypeVariable variables[MAX_TYPE_VARIABLES];
  // A bit for each binding that is a tensor, is a list of them, is written, is a scalar, or must be
  // passed.
  uint64_t tensors, lists, outputs, scalars, required;
  uint64_t optional;      // and for each tensor that may be left out
  uint64_t per_dimension; // and for each `index<%pack>`
  uint64_t solved;        // and for each input that has a `let *%pack`
  int32_t overload;       // its number among the defs of its name
  bool has_when, calls_routines;
  int32_t exclusion_count;
  const ExcludedDTypes *exclusions;
  const OpsmithOp *next;        // the next of those, or NULL
  const Binding *bindings;      // parameters, then results
  GeneratedFunction *functions; // indexed as below
  LazyCompiler *lazy;           // NULL in a library that was compiled ahead of time
  int32_t specialized_count;
  int32_t specialized_slots[MAX_SPECIALIZED];
  int32_t listed_count;            // the sets of values that the clause lists
  const int64_t *listed;           // those values
  const Specialized **specialized; // the head of the list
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
OpsmithStatus opsmith_rt_infer_items(const OpsmithOp *op, const OpsmithValue *arguments,
                                     int32_t argument_count, const DLDataType *dtype,
                                     int32_t result, OpsmithShape *items, int64_t item_count,
                                     OpsmithContext *context);

// Reports a refusal and returns `status`. Each "{}" in `text` takes the next of `values`, "{@}"
// takes a parameter and a byte offset and names that element, and "{{" is a brace. "{#}" takes a
// count, and for that many axes a pack or 0 and a position, and names that iteration. "{*}" does
// the same, but calls it a batch item. The arguments whose bits are set in `blamed` are then
// described, and last comes whatever follows "{^}". A `when` refuses with STATUS_UNFIT.
enum { STATUS_UNFIT = -1 };
int32_t opsmith_rt_refuse(int64_t *frame, int32_t status, const char *text, const int64_t *values,
                          uint64_t blamed);

// If `holds` is not 0, writes a line to standard output. Each "{i}", "{u}", "{b}", "{f}" or "{d}"
// in `text` takes the next of `values` as a signed or an unsigned integer, a bool, or the bits of a
// double. "{f}" is for a double that was a float. "{F}" and "{D}" always show the sign.
void opsmith_rt_print(int64_t holds, const char *text, const int64_t *values);
// Calls a listener of `explain`. Only the JIT defines it, since only its traced kernels call it.
void opsmith_rt_probe(int64_t site, int64_t count, const int64_t *words);

// Asks for `bytes` of scratch for each thread of a nest with that many iterations.
void opsmith_rt_reserve(int64_t *frame, int64_t bytes, int64_t iterations);
// The same for a nest whose iterations may run in lockstep. Each thread gets `bytes` for each of up
// to MOST_LANES_WITH_SCRATCH lanes, as far as that fits in LANE_SCRATCH_BYTES.
enum { MOST_LANES_WITH_SCRATCH = 32, LANE_SCRATCH_BYTES = 8 << 20 };
void opsmith_rt_reserve_lanes(int64_t *frame, int64_t bytes, int64_t iterations);
// An *area* is scratch that all threads share. In the last, a GPU sorts a scatter's updates.
enum { SORT_AREA = 63, AREAS };
void opsmith_rt_reserve_area(int64_t *frame, int64_t number, int64_t bytes);
// The last step that can refuse: checks the pointers, settles overlap and allocates scratch.
// `in_place` has two characters for each input that may be the very same view as an output: their
// parameter numbers, plus 1.
int32_t opsmith_rt_prepare(int64_t *frame, const char *in_place);
// The scratch of the calling thread.
void *opsmith_rt_thread_scratch(int64_t *frame);
void *opsmith_rt_area(int64_t *frame, int64_t number);
// Memory for the partial results of a reduction that is cut into pieces. How many there are depends
// on strides, so generated code asks for it just after `prepare`. Statements share the largest.
int32_t opsmith_rt_allocate_partials(int64_t *frame, int64_t bytes);
void *opsmith_rt_partials(int64_t *frame);

// Calls the statement for each run of the lists, which are of one length, until it refuses. If
// `is_shared` is set, the statement never refuses on the CPU, and its runs may go to several
// threads.
int32_t opsmith_rt_runs(int64_t *frame, GeneratedFunction statement, uint64_t lists,
                        int64_t is_shared);

// Calls `run` for each number below `count * steps`. Each of the `count` groups of consecutive
// numbers runs in order on one thread, and the groups run in any order. One call costs as much as
// moving `cost` bytes. It cannot refuse.
typedef int32_t (*TaskFunction)(int64_t *frame, int64_t task);
void opsmith_rt_tasks(int64_t *frame, TaskFunction run, int64_t count, int64_t steps, int64_t cost);

// The byte offset of a pack's element number `flat`, in row-major order.
int64_t opsmith_rt_pack_offset(const int64_t *pack, const int64_t *strides, int64_t flat);

// Gives a pack the strides of a row-major array whose elements are `unit` apart.
void opsmith_rt_dense_strides(int64_t *strides, const int64_t *pack, int64_t unit);
// Returns the entry of `values`, which are the pack's sizes or strides, for the pack's longest
// dimension. Returns 1 if the pack has rank 0.
int64_t opsmith_rt_along_longest(const int64_t *pack, const int64_t *values);
// Copies a pack that is not empty, with another size for that dimension.
void opsmith_rt_resize_pack(int64_t *copy, const int64_t *pack, int64_t size);
// Copies a pack that is not empty, with a size of 1 for each dimension along which all `count`
// lists of steps are 0. A list that is NULL is all zeros.
void opsmith_rt_drop_repeats(int64_t *copy, const int64_t *pack, const int64_t *const *steps,
                             int64_t count);

// Copies a pack that is not empty, without its last dimension if it has any.
void opsmith_rt_drop_last_dim(int64_t *copy, const int64_t *pack);
// Sets the element count of a pack that has its dimensions. Returns false if that overflows.
int32_t opsmith_rt_count_pack(int64_t *pack);

// A map that computes indices into a pack runs once for each *box* of its own pack: a range along
// each dimension, over which each of those subscripts is linear, or wholly out of range.
//
// The subscripts are given as *terms* of two words, a kind and a value. Each subscript starts with
// a TERM_DIMS for the pack that it indexes, and goes on with its expression in prefix order.
enum {
  TERM_AXIS,
  TERM_NUMBER, // the value is the same for all dimensions
  TERM_DIMS,   // the value points to a pack's slots
  TERM_ADD,    // this and the later ones have two operands
  TERM_SUB,
  TERM_MUL,
  TERM_FLOORDIV,
  TERM_CEILDIV,
  TERM_MOD,
  TERM_MIN,
  TERM_MAX,
  TERM_ABS, // but this has one
};
enum { TERM_KIND, TERM_VALUE, TERM_WORDS };
// A *window* says where a subscript falls in the box. WINDOW_OUTSIDE is 0 if that is in range.
enum {
  WINDOW_OUTSIDE,
  WINDOW_FIRSTS,
  WINDOW_SLOPES = WINDOW_FIRSTS + OPSMITH_MAX_RANK,
  WINDOW_WORDS = WINDOW_SLOPES + OPSMITH_MAX_RANK
};
// The state of the loop over boxes. BOXES_CORNER is the row-major position of the box's first
// element, and BOXES_BOX is its shape as a pack. Window 0 is that of the bare axis, and those of
// the subscripts follow.
enum {
  BOXES_PACK,
  BOXES_TERMS,
  BOXES_SUBSCRIPTS,
  BOXES_CORNER,
  BOXES_BOX,
  BOXES_WINDOWS = BOXES_BOX + (int)PACK_SLOTS
};
// The pack must not be empty.
void opsmith_rt_boxes_begin(int64_t *boxes, const int64_t *pack, const int64_t *terms,
                            int64_t subscripts);
int32_t opsmith_rt_boxes_next(int64_t *boxes);
// Given a tensor's strides along a pack, writes a window's steps and returns its first offset.
int64_t opsmith_rt_window_steps(int64_t *steps, const int64_t *boxes, int64_t window,
                                const int64_t *strides);

// Neither takes a negative number. The modular inverse needs a number that is coprime to the
// modulus.
int64_t opsmith_rt_gcd(int64_t a, int64_t b);
int64_t opsmith_rt_inverse(int64_t number, int64_t modulus);

// A nest is described to the planner by an array of constants, which ends in each cursor's element
// width (0 if it is no address), and by one *row* per axis: an extent, then each cursor's step. In
// the row of a pack these are pointers, and a step of 0 stands for all zeros.
// NEST_TABLED has a bit for each cursor that walks a table of pointers, or is added to one of them.
// NEST_FREE has one for each axis of an ordered nest along which no two iterations meet.
enum { NEST_AXES, NEST_CURSORS, NEST_PACKS, NEST_ORDERED, NEST_TABLED, NEST_FREE, NEST_WIDTHS };
// A plan is this header, each cursor's offset at the origin, and the rows, innermost first. Up to
// PLAN_SHARES threads may share it. If PLAN_SLICED is -1, each takes a range of the elements.
// Otherwise each takes a part of the row of that number, and all of the other rows. PLAN_JUMPS has
// a bit for each row along which a tabled address goes to another pointer.
enum {
  PLAN_RANK,
  PLAN_CURSORS,
  PLAN_ELEMENTS,
  PLAN_SHARES,
  PLAN_SLICED,
  PLAN_TABLED,
  PLAN_JUMPS,
  PLAN_ORIGIN
};
// A walk yields blocks of BLOCK_RANK axes. Its state is this header, which starts with the block's
// extents, innermost first; each cursor's offset; and an index per row.
enum { BLOCK_RANK = 3 };
enum { WALK_LEFT = BLOCK_RANK, WALK_LEVEL, WALK_SLICE, WALK_OFFSETS };
// Axes of extent 1 are dropped and the element count fits in 63 bits, so this many rows suffice.
enum { PLAN_ROWS = 64 };
// Neighbours this far apart share no cache line, so the planner brings a closer axis into the rows.
enum { FAR_STEP = 64 };

void opsmith_rt_plan(int64_t *plan, const int64_t *nest, const int64_t *rows);
void opsmith_rt_walk_begin(int64_t *walk, const int64_t *plan, int64_t share, int64_t shares);
int32_t opsmith_rt_walk_next(int64_t *walk, const int64_t *plan);
// The hardware's own prefetcher stops at the end of a page. On two Skylake server cores, asking a
// page ahead takes a large fill from 10 to 17 GB/s. On Zen 3, doing so for reads speeds copies by
// a tenth.
enum { PREFETCH_BYTES = 4096 };
// The prefetch distance of a cursor whose elements have `width` bytes: the offset from its element
// to the one that it reaches about PREFETCH_BYTES of elements later. It is 0 if prefetching would
// not pay.
int64_t opsmith_rt_ahead(const int64_t *plan, int64_t cursor, int64_t width);

// Work is measured in bytes moved, and each thread must get this much. It is where two threads
// break even with one on a fill that fits in the cache, given workers that are awake: see
// docs/reference/benchmarks.md.
enum { GRAIN_BYTES = 96 * 1024 };
// How many threads pay for a plan whose iterations each cost as much as moving `cost` bytes.
int64_t opsmith_rt_grain(int64_t *frame, const int64_t *plan, int64_t cost);
// The calling thread's number in its team, and the team's size, given what `grain` returned.
int64_t opsmith_rt_share(int64_t threads);
int64_t opsmith_rt_shares(int64_t threads);

// A contraction has four *groups* of axes, each with a plan of its own. Each group is cut into
// boxes of up to BLOCK_RANK axes: the inner ones whole, and one in part. A *task* is one box each
// of the first three groups.
enum { GROUP_BATCH, GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH, GROUPS };
enum { CUT_BOXES, CUT_AXIS, CUT_SIZE, CUT_WORDS };
// The memory that a contraction reads for its factors, and writes: a base, a cursor and an element
// width for each. One that is not known has a width of 0.
enum { MEMORY_LEFT, MEMORY_RIGHT, MEMORY_OUTPUT, MEMORIES };
enum { MEMORY_BASE, MEMORY_CURSOR, MEMORY_WIDTH, MEMORY_WORDS };
// How a contraction's tiles are multiplied.
enum {
  TILING_PANELS, // Vectors run along the columns, and the right factor's tile is copied.
  TILING_STRIPS, // The same for a few rows. The right factor is read in place, in long rows.
  TILING_DOTS,   // Vectors run along the depth, so each row of the right tile is one column.
  TILINGS
};
// With TILING_DOTS, no box of the depth is longer.
enum { MOST_DOT_BYTES = 4096 };
// What all threads know of a contraction. Generated code fills in the plans, the memories, the
// tiling and the width of a factor's numbers. A thread's memory starts with a tile of the left
// factor, and the next words say where the other two tiles are, and how many bytes a row of each
// takes.
enum {
  TILES_PLANS,
  TILES_MEMORIES = TILES_PLANS + GROUPS,
  TILES_TILING = TILES_MEMORIES + (int)MEMORIES * MEMORY_WORDS,
  TILES_FACTOR_WIDTH,
  TILES_LEFT_PITCH,
  TILES_RIGHT_PITCH,
  TILES_SUMS_PITCH,
  TILES_RIGHT,
  TILES_SUMS,
  TILES_TILE_SUMS, // in a register tile
  TILES_TASKS,
  TILES_NEXT_TASK,
  TILES_LOOKS_AHEAD,
  TILES_CUTS,
  TILES_WORDS = TILES_CUTS + (int)GROUPS * CUT_WORDS
};
// A thread takes a task in *rounds*, one for each box of the depth. It starts with ROUND_TASK at
// -1. The words go on with each group's box: its extents, innermost first, and each cursor's
// offset. The next round's boxes follow those.
enum { AHEAD_WORDS = 16 };
enum {
  ROUND_TASK,
  ROUND_NEXT_TASK,
  ROUND_DEPTH,
  ROUND_IS_LAST,
  ROUND_AHEAD,
  ROUND_BOXES = ROUND_AHEAD + AHEAD_WORDS
};
static inline int64_t round_box(int64_t cursors, int64_t group) {
  return ROUND_BOXES + group * (BLOCK_RANK + cursors);
}
// A register tile has at most this many rows, and runs through at most this many terms. The panel
// of the right operand that it reads then takes half of a 32 KB cache.
enum { TILE_ROWS = 6, TILE_DEPTH = 256 };
// A contraction with at most this many rows uses each element of the right factor too seldom to
// repay a copy. In TILING_DOTS, a register tile has DOT_COLUMNS columns.
enum { FEW_ROWS = 16, DOT_COLUMNS = 4 };

// `sizes` has each group's element count. An element is `parts` numbers of `width` bytes. Up to
// `callers` threads may each run such a contraction by themselves, at the same time.
void opsmith_rt_reserve_tiles(int64_t *frame, const int64_t *sizes, int64_t width, int64_t parts,
                              int64_t callers);
// The calling thread's memory for tiles, which is apart from its scratch.
void *opsmith_rt_tile_memory(int64_t *frame);
// Fills in the other words, and returns how many threads to use. A register tile has that many
// columns.
int64_t opsmith_rt_cut_tiles(int64_t *frame, int64_t *tiles, int64_t width, int64_t parts,
                             int64_t tile_columns);
// Returns false if no task is left. Each goes to whichever thread asks first.
int32_t opsmith_rt_next_round(int64_t *round, int64_t *tiles);
// Asks for a few cache lines of what the thread will use next. It is called for each register tile.
void opsmith_rt_fetch_ahead(int64_t *round);

// The `omp` dialect lowers to LLVM's OpenMP interface. These serve it from libgomp, and the
// compiler renames the calls so that a host's own calls to libomp never land here.
typedef void (*ParallelRegion)(int32_t *global_id, int32_t *team_id, void *captures);
int32_t opsmith_rt_kmpc_global_thread_num(void *location);
void opsmith_rt_kmpc_push_num_threads(void *location, int32_t global_id, int32_t threads);
void opsmith_rt_kmpc_fork_call(void *location, int32_t capture_count, ParallelRegion region, ...);

// Facts about the machine, read when the library loads.
int32_t opsmith_rt_cpu_level(void);
// The instructions for dot products that the CPU has beyond its level, as these bits.
enum {
  DOTS_INT8 = 1,     // AVX-512 VNNI, or AArch64's `sdot`
  DOTS_INT8_VEX = 2, // AVX-VNNI
  DOTS_BF16 = 4,     // AVX-512 BF16, or AArch64's `bfdot`
};
int32_t opsmith_rt_cpu_dots(void);
// Whether to write an output of this size with non-temporal stores. It returns 0 if the output fits
// in the last-level cache, and else 1. From STREAMS_BUFFERED times the cache's size on it returns
// that, since it then pays even to collect the stores in a buffer first. A run of a list counts
// with the size of the whole list.
enum { STREAMS_BUFFERED = 3 };
int32_t opsmith_rt_streams(int64_t *frame, int64_t bytes);

// Every function that generated code or its tables refer to, for the JIT to link.
// clang-format off
#define OPSMITH_RUNTIME_FUNCTIONS(X)                                                               \
  X(call) X(infer) X(refuse) X(reserve) X(prepare) X(tasks) X(pack_offset) X(plan) X(walk_begin) \
  X(walk_next) X(grain) X(share) X(shares) X(kmpc_global_thread_num) X(kmpc_push_num_threads)      \
  X(kmpc_fork_call) X(streams) X(gcd) X(inverse) X(infer_items) X(runs) X(reserve_area) X(area)  \
  X(dense_strides) X(along_longest) X(resize_pack) X(reserve_tiles) X(cut_tiles) X(next_round)    \
  X(fetch_ahead) X(ahead) X(thread_scratch) X(tile_memory) X(count_pack) X(boxes_begin)           \
  X(boxes_next) X(window_steps) X(drop_last_dim) X(drop_repeats) X(reserve_lanes) X(cpu_dots) \
  X(allocate_partials) X(partials) X(print) X(probe)
// clang-format on

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_GENERATED_H
