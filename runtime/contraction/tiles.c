// Cuts a contraction into tasks whose operands stay in the cache.
//
// A task keeps a tile of sums while it goes through the depth, a box at a time. For each box it
// copies a tile of each operand, and multiplies them. A column of register tiles reads one narrow
// panel of the right tile, which stays in the L1 cache, and a long piece of the left one, which
// stays in L2.
//
// Only the cut of the depth decides how sums are grouped, and it depends on the shapes alone.
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/generated.h"
#include "runtime/loops/plan.h"
#include "runtime/loops/threads.h"

// A task's rows take at most this many bytes in one column of the left operand. One copy of a right
// tile serves them all.
enum { COLUMN_BYTES = 2064 };
// A task's columns take at most this many bytes in one row of the right operand. One copy of a left
// tile serves them all.
enum { ROW_BYTES = 2048 };
// With TILING_STRIPS, the right operand is read in place, STRIP_DEPTH rows of STRIP_BYTES at a
// time.
enum { STRIP_DEPTH = 16, STRIP_BYTES = 4096 };
// With TILING_DOTS, a box of the depth has DOT_BYTES, or twice that if the rows are few. The
// columns of a register tile then stay in the L1 cache, and a tile of each operand in L2.
enum { DOT_BYTES = MOST_DOT_BYTES / 2, DOT_TILE_BYTES = 192 << 10 };
// A core does this many bytes' worth of multiply-adds in the time that it takes to move one.
static const double products_per_move = 2;

// An odd number of lines, so that a panel's rows spread over all of a cache's sets.
static int64_t pitch_for(int64_t bytes) { return (divide_up(bytes, LINE_BYTES) | 1) * LINE_BYTES; }

// Sets each group's largest box, before the call's sizes limit it.
static void choose_boxes(const int64_t *tiles, int64_t *most, int64_t rows, int64_t width,
                         int64_t parts) {
  most[GROUP_BATCH] = 1;
  most[GROUP_ROWS] = COLUMN_BYTES / (width < 4 ? 4 : width) / TILE_ROWS * TILE_ROWS;
  most[GROUP_COLUMNS] = ROW_BYTES / (width * parts);
  most[GROUP_DEPTH] = TILE_DEPTH / parts;
  if (tiles[TILES_TILING] == TILING_STRIPS) {
    most[GROUP_ROWS] = FEW_ROWS;
    most[GROUP_COLUMNS] = STRIP_BYTES / width;
    most[GROUP_DEPTH] = STRIP_DEPTH;
  } else if (tiles[TILES_TILING] == TILING_DOTS) {
    int64_t depth_bytes = rows <= FEW_ROWS ? 2 * DOT_BYTES : DOT_BYTES;
    most[GROUP_ROWS] = most[GROUP_COLUMNS] = DOT_TILE_BYTES / depth_bytes;
    most[GROUP_DEPTH] = depth_bytes / tiles[TILES_FACTOR_WIDTH];
  }
}

// Sets each group's largest box, and returns the bytes that a thread needs.
static int64_t lay_out_tiles(int64_t *tiles, int64_t *most, const int64_t *sizes, int64_t width,
                             int64_t parts) {
  choose_boxes(tiles, most, sizes[GROUP_ROWS], width, parts);
  for (int group = GROUP_ROWS; group < GROUPS; ++group)
    most[group] = least_of(most[group], sizes[group]);
  bool is_dots = tiles[TILES_TILING] == TILING_DOTS;
  int64_t left_pitch = pitch_for(most[GROUP_DEPTH] * tiles[TILES_FACTOR_WIDTH] * parts);
  int64_t sums_pitch = pitch_for(most[GROUP_COLUMNS] * width * parts);
  tiles[TILES_LEFT_PITCH] = left_pitch;
  tiles[TILES_RIGHT_PITCH] = is_dots ? left_pitch : sums_pitch;
  tiles[TILES_SUMS_PITCH] = sums_pitch;
  tiles[TILES_RIGHT] = most[GROUP_ROWS] * left_pitch;
  tiles[TILES_SUMS] = tiles[TILES_RIGHT] + (is_dots ? most[GROUP_COLUMNS] * left_pitch
                                                    : most[GROUP_DEPTH] * parts * sums_pitch);
  return tiles[TILES_SUMS] + (most[GROUP_ROWS] + TILE_ROWS) * sums_pitch;
}

// The cost of a contraction, in the unit of GRAIN_BYTES: bytes moved.
static double work_of_products(const int64_t *sizes, int64_t width, int64_t parts) {
  double work = (double)(width * parts * parts) / products_per_move;
  for (int group = 0; group < GROUPS; ++group)
    work *= (double)sizes[group];
  return work;
}

// Reserves the most memory that any tiling needs. The call's own tiling depends on the strides,
// which are not known yet.
void opsmith_rt_reserve_tiles(int64_t *frame, const int64_t *sizes, int64_t width, int64_t parts,
                              int64_t callers) {
  Call *call = call_of(frame);
  int64_t tiles[TILES_CUTS], most[GROUPS];
  for (tiles[TILES_TILING] = 0; tiles[TILES_TILING] < TILINGS; ++tiles[TILES_TILING])
    for (int64_t factor = 1; factor <= width; factor *= 2) {
      // In a task, the sizes are only bounds, so the rows may turn out to be few.
      int64_t few[GROUPS] = {1, least_of(sizes[GROUP_ROWS], FEW_ROWS), sizes[GROUP_COLUMNS],
                             sizes[GROUP_DEPTH]};
      tiles[TILES_FACTOR_WIDTH] = factor;
      call->tile_bytes =
          greatest_of(call->tile_bytes, lay_out_tiles(tiles, most, sizes, width, parts));
      call->tile_bytes =
          greatest_of(call->tile_bytes, lay_out_tiles(tiles, most, few, width, parts));
    }
  int64_t threads = opsmith_rt_most_threads_for(call, work_of_products(sizes, width, parts));
  opsmith_rt_reserve(frame, 0, greatest_of(callers, threads));
}

void *opsmith_rt_tile_memory(int64_t *frame) {
  return (char *)opsmith_rt_thread_scratch(frame) + call_of(frame)->scratch_bytes;
}

// Cuts a group into boxes of at most `most` elements. They are as even as they can be, and along
// the innermost axis a multiple of `unit`. Returns the number of elements in the largest.
static int64_t cut_group(int64_t *cut, const int64_t *plan, int64_t most, int64_t unit) {
  int64_t axis = 0, inner = 1;
  while (axis < BLOCK_RANK - 1 && plan_row(plan, axis)[0] <= most / inner)
    inner *= plan_row(plan, axis++)[0];
  int64_t extent = plan_row(plan, axis)[0], size = most / inner;
  unit = axis || size < unit ? 1 : unit;
  size = divide_up(extent, divide_up(extent, size / unit * unit));
  cut[CUT_AXIS] = axis;
  cut[CUT_SIZE] = size = least_of(divide_up(size, unit) * unit, extent);
  cut[CUT_BOXES] = plan[PLAN_ELEMENTS] / inner / extent * divide_up(extent, size);
  return inner * size;
}

int64_t opsmith_rt_cut_tiles(int64_t *frame, int64_t *tiles, int64_t width, int64_t parts,
                             int64_t tile_columns) {
  // With this many tasks for each thread, one that is left over costs little.
  enum { TASKS_PER_THREAD = 8 };
  Call *call = call_of(frame);
  const int64_t *const *plans = (const int64_t *const *)(tiles + TILES_PLANS);
  int64_t sizes[GROUPS], most[GROUPS], units[GROUPS] = {1, TILE_ROWS, tile_columns, 1};
  int64_t (*cuts)[CUT_WORDS] = (int64_t (*)[CUT_WORDS])(tiles + TILES_CUTS);
  for (int group = 0; group < GROUPS; ++group)
    sizes[group] = plans[group][PLAN_ELEMENTS];
  (void)lay_out_tiles(tiles, most, sizes, width, parts);
  tiles[TILES_NEXT_TASK] = 0;
  tiles[TILES_TILE_SUMS] = TILE_ROWS * tile_columns;
  for (int group = 0; group < GROUPS; ++group)
    most[group] = cut_group(cuts[group], plans[group], most[group], units[group]);

  int64_t threads = least_of(opsmith_rt_threads_for(call, work_of_products(sizes, width, parts)),
                             call->scratch_threads);
  for (;;) {
    int64_t tasks =
        cuts[GROUP_BATCH][CUT_BOXES] * cuts[GROUP_ROWS][CUT_BOXES] * cuts[GROUP_COLUMNS][CUT_BOXES];
    bool has_more_rows =
        most[GROUP_ROWS] > most[GROUP_COLUMNS] || most[GROUP_COLUMNS] <= tile_columns;
    int group = has_more_rows ? GROUP_ROWS : GROUP_COLUMNS;
    tiles[TILES_TASKS] = tasks;
    tiles[TILES_LOOKS_AHEAD] = threads == 1 || tasks >= TASKS_PER_THREAD * threads;
    if (tasks % threads == 0 || tasks >= TASKS_PER_THREAD * threads || most[group] <= units[group])
      return least_of(threads, tasks);
    most[group] = cut_group(cuts[group], plans[group], most[group] - 1, units[group]);
  }
}
