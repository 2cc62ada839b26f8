// The contract between the runtime and generated GPU code. Like generated.h, it is private.
//
// A kernel has one parameter, an array of 64-bit words. It starts with the *grid*, in which the
// runtime lays a plan out over threads, and goes on with what the kernel takes from its host code.
#ifndef OPSMITH_RUNTIME_CUDA_KERNEL_H
#define OPSMITH_RUNTIME_CUDA_KERNEL_H

#include "runtime/generated.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  PARAMETER_WORDS = 512, // CUDA's 4 KB
  BLOCK_THREADS = 256,   // eight blocks of these fill a multiprocessor
  WARP_THREADS = 32,
  TILE_SIDE = WARP_THREADS,
  SECTOR_BYTES = 32, // what a GPU fetches at once
  WIDEST_ACCESS = 16,
  MOST_SHARED_BYTES = 99 << 10, // that a block can have on every GPU from sm_80 on
  MOST_GRID_AXES = 8,           // a plan with more takes several launches
  MOST_PACK_AXES = 16,          // of a pack that one thread loops over
};

// A positive divisor d. For 0 <= n < 2^(W-1), n / d is (high half of n * multiplier, plus n) >>
// shift, with one multiplier for W = 32 and one for W = 64.
enum { DIVISOR_VALUE, DIVISOR_NARROW, DIVISOR_WIDE, DIVISOR_SHIFT, DIVISOR_WORDS };

// A *table* turns a flat number into an offset for each cursor. It holds its rank, which is at
// least 1, and a row for each axis, innermost first: the extent as a divisor, and then the steps.
enum { TABLE_RANK, TABLE_ROWS };
static inline int64_t table_row(int64_t cursors, int64_t axis) {
  return TABLE_ROWS + axis * (DIVISOR_WORDS + cursors);
}

// The grid counts *pieces*. In the flat form of a kernel, a piece is one thread's lanes along one
// axis, or one team's iteration. In the tiled form it is one block's tile, which spans two axes.
// The axes that a piece spans are its *own* axes. After the nest's cursors, the grid has one more
// cursor for each own axis, which counts the iterations that are left along it.
enum { OWN_AXES = 2 };
enum {
  GRID_PIECES,
  GRID_IS_DENSE, // a piece's lanes adjoin, and are aligned, for every CURSOR_DENSE
  GRID_SPACING,  // a divisor: how far apart the lanes are along their axis
  GRID_STARTS = GRID_SPACING + DIVISOR_WORDS,
};
static inline int64_t grid_own_steps(int64_t cursors, int64_t own_axis) {
  return GRID_STARTS + cursors + OWN_AXES + own_axis * cursors;
}
static inline int64_t grid_table(int64_t cursors) { return grid_own_steps(cursors, OWN_AXES); }
static inline int64_t grid_words(int64_t cursors, int64_t axes) {
  return grid_table(cursors) + table_row(cursors + OWN_AXES, axes);
}

// A team of several warps is a block of its own. Smaller teams share one.
static inline int64_t block_threads(int64_t team) {
  return team > WARP_THREADS ? team : (int64_t)BLOCK_THREADS;
}

// A kernel is described to the runtime by these words, and CURSOR_WORDS more for each cursor.
enum {
  KERNEL_NUMBER,
  KERNEL_LANES,
  KERNEL_AXES,
  KERNEL_TEAM,
  KERNEL_DYNAMIC_BYTES, // of shared memory, which the launch provides
  KERNEL_MIXED_WORDS,   // how many words it takes, if it has the mixed form, and else 0
  KERNEL_CURSORS,
};
enum { CURSOR_ROLES, CURSOR_WIDTH, CURSOR_BASE, CURSOR_WORDS };
enum {
  CURSOR_DENSE = 1,  // one access serves all lanes, if they adjoin and are aligned
  CURSOR_STEADY = 2, // it decides a loop's length, so a thread's lanes must share its value
  CURSOR_SHARED = 4, // the tiled form reads it through shared memory
};

// A kernel's functions are named by these suffixes. One with no CURSOR_SHARED is never tiled.
enum { FORM_WIDE = 1, FORM_TILED = 2, FORM_MIXED = 4, FORMS = 6 };
static const char *const form_suffixes[FORMS] = {"_flat_32",  "_flat_64",  "_tiled_32",
                                                 "_tiled_64", "_mixed_32", "_mixed_64"};

// The mixed form runs several launches of the flat form as one. Those launches' words are mostly 0,
// and most of the others are *common* to all of them. So its parameter has these counts, and then:
//
// - for each launch, the number of the first block after its own;
// - the common words;
// - for each launch, the words that vary;
// - as 16-bit numbers, the places of the common words, and of those that vary.
enum { MIXED_LAUNCHES, MIXED_COMMON, MIXED_VARYING, MIXED_ENDS };
enum { MOST_MIXED_LAUNCHES = 64 };

// A radix sort takes 8 bits of the keys in each pass. Each warp sorts a *chunk* of the words. The
// sort's memory has the words twice, and then a counter for each digit of each chunk and of the
// whole.
enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, LEAST_CHUNK = 256, MOST_CHUNKS = 4096 };
static inline int64_t sort_bytes(int64_t count) {
  int64_t chunks = count / LEAST_CHUNK + 1;
  return 8 * (2 * count + DIGITS * ((chunks < MOST_CHUNKS ? chunks : (int64_t)MOST_CHUNKS) + 1));
}
// The bits that the numbers from 0 to `greatest` need.
static inline int64_t bit_width(int64_t greatest) {
  return greatest > 0 ? 64 - __builtin_clzll(greatest) : 0;
}
// Whether a word to sort has room for an item's number in its low bits, and above those for a key
// from 0 to `keys`.
static inline bool can_sort(int64_t count, int64_t keys) {
  return bit_width(count) + bit_width(keys) <= 62 && bit_width(count) <= 56;
}

// What generated code needs to fill the table of a subscript's arrays. The runtime calls it for
// each array, and if entries may repeat, once more to drop those.
enum {
  INDEXING_TABLE,
  INDEXING_FIRST,         // the address that each entry starts from, or 0 after the first array
  INDEXING_IS_WRITTEN,    // whether an entry with an index out of range becomes NULL
  INDEXING_WORDS_TO_SORT, // NULL, or memory for a sort: each entry's place, above its number
  INDEXING_PLACES,        // how many elements the arrays can pick
  INDEXING_DATA,          // of the array
  INDEXING_WIDTH,         // of its elements, in bytes
  INDEXING_IS_SIGNED,
  INDEXING_SIZE,                                 // of the dimension that it indexes
  INDEXING_DISTANCE,                             // the stride of that dimension, in bytes
  INDEXING_SCALE,                                // the same in places
  INDEXING_PACK,                                 // the arrays' common shape
  INDEXING_STRIDES = INDEXING_PACK + PACK_SLOTS, // the array's, in bytes
  INDEXING_WORDS = INDEXING_STRIDES + OPSMITH_MAX_RANK,
};
typedef int32_t (*IndexingFunction)(int64_t *frame, const int64_t *indexing);

// The compute capability that the simulator reports, and that its images are marked with.
enum { SIMULATOR_ARCH = 0 };

enum { IMAGE_ALIGNMENT = 16 };
typedef struct DeviceImage {
  int32_t arch;   // 80 for sm_80
  int32_t is_ptx; // PTX serves every later architecture, and a cubin only those of its generation
  int64_t offset; // in bytes, from the start of the module
  // The sizes of an image that is stored as an xz stream. Both are 0 for an uncompressed one.
  int64_t compressed_bytes, bytes;
} DeviceImage;

// The kernels of one object file. This header is followed by its images, the best first.
typedef struct DeviceModule {
  int32_t kernel_count;
  int32_t image_count;
} DeviceModule;

// A module as one device holds it. Generated code keeps a list of them, which starts as NULL.
typedef struct LoadedModule LoadedModule;

// Tells the runtime that the call computes indices from `low` to `high`. The greatest magnitude
// decides between a kernel's 32-bit and 64-bit forms.
void opsmith_rt_reach(int64_t *frame, int64_t low, int64_t high);
// A divisor below 1 is taken for 1.
void opsmith_rt_divisor(int64_t *words, int64_t divisor);
// Writes one cursor's part of a table. It is of no use if the pack has over MOST_PACK_AXES
// dimensions.
void opsmith_rt_pack_table(int64_t *table, int64_t cursors, int64_t cursor, const int64_t *pack,
                           const int64_t *strides);
// `words` has the cursors' starts at GRID_STARTS, and everything that follows the grid.
int32_t opsmith_rt_launch(int64_t *frame, const DeviceModule *module, LoadedModule **loaded,
                          const char *name, const int64_t *kernel, const int64_t *plan,
                          int64_t *words);

// As `opsmith_rt_runs`, but launches of different runs may be mixed.
int32_t opsmith_rt_mixed_runs(int64_t *frame, GeneratedFunction statement, uint64_t lists,
                              int64_t is_shared);
// Every bit that is set in the stride of some dimension of the pack that is longer than 1.
int64_t opsmith_rt_stride_bits(const int64_t *pack, const int64_t *strides);
// Reserves SORT_AREA for that many items and keys.
int32_t opsmith_rt_reserve_sort(int64_t *frame, int64_t count, int64_t keys);
// Fills the table of the call's subscript, if `prepare` has left that to the device.
int32_t opsmith_rt_tabulate_on_device(int64_t *frame, IndexingFunction add_array,
                                      IndexingFunction drop_repeats);

// A kernel reports a failure that depends on data by writing 32 bits to a flag. `lower_flag` resets
// the flag, for a check whose failure has `status`. A kernel that fails writes `flag_value` to
// `flag_address`, unless that is NULL. After `await_flag`, `flag` is not 0 if the call itself is to
// fail.
int32_t opsmith_rt_lower_flag(int64_t *frame, int32_t status);
void *opsmith_rt_flag_address(int64_t *frame);
int32_t opsmith_rt_flag_value(int64_t *frame);
int32_t opsmith_rt_await_flag(int64_t *frame);
int64_t opsmith_rt_flag(int64_t *frame);

// For the JIT: the least of the devices' architectures, or INT32_MAX if there is no device.
int32_t opsmith_rt_oldest_arch(void);

#define OPSMITH_CUDA_RUNTIME_FUNCTIONS(X)                                                          \
  X(reach)                                                                                         \
  X(divisor)                                                                                       \
  X(pack_table)                                                                                    \
  X(launch)                                                                                        \
  X(mixed_runs)                                                                                    \
  X(stride_bits)                                                                                   \
  X(reserve_sort)                                                                                  \
  X(tabulate_on_device) X(lower_flag) X(flag_address) X(flag_value) X(await_flag) X(flag)

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_CUDA_KERNEL_H
