// Cuts a contraction into tasks whose operands stay in the cache.
//
// A task keeps a tile of sums while it goes through the depth, a box at a time. For each it copies
// a tile of each operand, and multiplies them. A column of register tiles reads one narrow panel of
// the right tile, which stays in the first cache, and all of the left one, which stays in the
// second.
//
// Only the cut of the depth decides how sums are grouped, and it depends on the shapes alone.
#include "runtime/call.h"

// A panel of this many rows takes half of a 32 KB cache.
enum { MOST_DEPTH = 256 };
// Half of a 512 KB cache.
enum { LEFT_TILE_BYTES = 256 << 10 };
// With many rows, a wide tile spreads the cost of copying the left one. With few, the right one is
// soon used up, and had better not leave the second cache first.
enum { WIDE_ROW_BYTES = 2048, NARROW_ROW_BYTES = 1024, FEW_ROWS = 96 };
enum { LINE_BYTES = 64 };
// A core does this many bytes' worth of multiply-adds in the time that it takes to move one.
static const double products_per_move = 2;

static int64_t least_of(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t count_pieces(int64_t count, int64_t size) { return (count - 1) / size + 1; }

// An odd number of lines, so that a panel's rows spread over all of a cache's sets.
static int64_t pitch_for(int64_t bytes) {
  return (count_pieces(bytes, LINE_BYTES) | 1) * LINE_BYTES;
}

// Sets each group's largest box, and returns the bytes that a thread needs.
static int64_t lay_out_tiles(int64_t *tiles, int64_t *most, const int64_t *sizes, int64_t width,
                             int64_t parts) {
  int64_t bytes = width * parts;
  int64_t row_bytes = sizes[GROUP_ROWS] > FEW_ROWS ? WIDE_ROW_BYTES : NARROW_ROW_BYTES;
  int64_t rows = LEFT_TILE_BYTES / MOST_DEPTH / (width < 4 ? 4 : width);
  most[GROUP_BATCH] = 1;
  most[GROUP_ROWS] = least_of(sizes[GROUP_ROWS], rows / TILE_ROWS * TILE_ROWS);
  most[GROUP_COLUMNS] = least_of(sizes[GROUP_COLUMNS], row_bytes / bytes);
  most[GROUP_DEPTH] = least_of(sizes[GROUP_DEPTH], MOST_DEPTH / parts);
  tiles[TILES_LEFT_PITCH] = pitch_for(most[GROUP_DEPTH] * bytes);
  tiles[TILES_PITCH] = pitch_for(most[GROUP_COLUMNS] * bytes);
  tiles[TILES_RIGHT] = most[GROUP_ROWS] * tiles[TILES_LEFT_PITCH];
  tiles[TILES_SUMS] = tiles[TILES_RIGHT] + most[GROUP_DEPTH] * parts * tiles[TILES_PITCH];
  return tiles[TILES_SUMS] + (most[GROUP_ROWS] + TILE_ROWS) * tiles[TILES_PITCH];
}

static int64_t threads_for_tiles(const Call *call, const int64_t *sizes, int64_t width,
                                 int64_t parts) {
  double work = (double)(width * parts * parts) / products_per_move;
  for (int group = 0; group < GROUPS; ++group)
    work *= (double)sizes[group];
  return opsmith_rt_threads_for(call, work);
}

void opsmith_rt_reserve_tiles(int64_t *frame, const int64_t *sizes, int64_t width, int64_t parts) {
  int64_t tiles[TILES_CUTS], most[GROUPS];
  opsmith_rt_reserve(frame, lay_out_tiles(tiles, most, sizes, width, parts),
                     threads_for_tiles(call_of(frame), sizes, width, parts));
}

// The boxes are as even as they can be, and along the innermost axis a multiple of `unit`. Returns
// the elements in the largest.
static int64_t cut_group(int64_t *cut, const int64_t *plan, int64_t most, int64_t unit) {
  int64_t axis = 0, inner = 1;
  while (axis < BLOCK_RANK - 1 && plan_row(plan, axis)[0] <= most / inner)
    inner *= plan_row(plan, axis++)[0];
  int64_t extent = plan_row(plan, axis)[0], size = most / inner;
  unit = axis || size < unit ? 1 : unit;
  size = count_pieces(extent, count_pieces(extent, size / unit * unit));
  cut[CUT_AXIS] = axis;
  cut[CUT_SIZE] = size = least_of(count_pieces(size, unit) * unit, extent);
  cut[CUT_BOXES] = plan[PLAN_ELEMENTS] / inner / extent * count_pieces(extent, size);
  return inner * size;
}

int64_t opsmith_rt_cut_tiles(int64_t *frame, int64_t *tiles, const int64_t *const *plans,
                             int64_t width, int64_t parts, int64_t tile_columns) {
  // With this many tasks for each thread, one that is left over costs little.
  enum { TASKS_PER_THREAD = 8 };
  const Call *call = call_of(frame);
  int64_t sizes[GROUPS], most[GROUPS], units[GROUPS] = {1, TILE_ROWS, tile_columns, 1};
  int64_t (*cuts)[CUT_WORDS] = (int64_t (*)[CUT_WORDS])(tiles + TILES_CUTS);
  for (int group = 0; group < GROUPS; ++group)
    sizes[group] = plans[group][PLAN_ELEMENTS];
  (void)lay_out_tiles(tiles, most, sizes, width, parts);
  tiles[TILES_NEXT_TASK] = 0;
  for (int group = 0; group < GROUPS; ++group)
    most[group] = cut_group(cuts[group], plans[group], most[group], units[group]);

  int64_t threads = least_of(threads_for_tiles(call, sizes, width, parts), call->scratch_threads);
  for (;;) {
    int64_t tasks =
        cuts[GROUP_BATCH][CUT_BOXES] * cuts[GROUP_ROWS][CUT_BOXES] * cuts[GROUP_COLUMNS][CUT_BOXES];
    bool has_more_rows =
        most[GROUP_ROWS] > most[GROUP_COLUMNS] || most[GROUP_COLUMNS] <= tile_columns;
    int group = has_more_rows ? GROUP_ROWS : GROUP_COLUMNS;
    if (tasks % threads == 0 || tasks >= TASKS_PER_THREAD * threads || most[group] <= units[group])
      return least_of(threads, tasks);
    most[group] = cut_group(cuts[group], plans[group], most[group] - 1, units[group]);
  }
}

int64_t opsmith_rt_next_task(int64_t *tiles) {
  return __atomic_fetch_add(&tiles[TILES_NEXT_TASK], 1, __ATOMIC_RELAXED);
}

void opsmith_rt_box(int64_t *box, const int64_t *plan, const int64_t *cut, int64_t number) {
  int64_t cursors = plan[PLAN_CURSORS], *offsets = box + BLOCK_RANK;
  for (int64_t c = 0; c < cursors; ++c)
    offsets[c] = plan[PLAN_ORIGIN + c];
  for (int64_t axis = 0; axis < BLOCK_RANK; ++axis)
    box[axis] = axis < cut[CUT_AXIS] ? plan_row(plan, axis)[0] : 1;
  box[cut[CUT_AXIS]] = cut[CUT_SIZE];
  for (int64_t axis = cut[CUT_AXIS], size = cut[CUT_SIZE]; number; ++axis, size = 1) {
    const int64_t *row = plan_row(plan, axis);
    int64_t pieces = count_pieces(row[0], size), first = number % pieces * size;
    number /= pieces;
    if (axis == cut[CUT_AXIS])
      box[axis] = least_of(size, row[0] - first);
    for (int64_t c = 0; c < cursors; ++c)
      offsets[c] += (uint64_t)wrapping_product(row[1 + c], first);
  }
}
