// Takes a thread through a contraction's tasks.
//
// Copying a tile waits for memory, and multiplying leaves the memory idle. So while one round is
// multiplied, the lines that the next will copy are fetched, a few with each register tile, and so
// are those that the task's results will go to.
#include "runtime/core/arithmetic.h"
#include "runtime/generated.h"
#include "runtime/loops/plan.h"

// Prefetching more than this would push the tiles out of the L2 cache.
enum { MOST_AHEAD_BYTES = 160 << 10 };
// A core has about this many misses in flight before it must wait.
enum { MOST_LINES_AT_ONCE = 16 };

// Evenly spaced rows of bytes.
typedef struct Footprint {
  int64_t first, rows, pitch, bytes;
} Footprint;

typedef struct Ahead {
  int64_t count, done, lines_at_once; // `done` counts bytes of the last footprint's first row
  Footprint footprints[MEMORIES];
} Ahead;
_Static_assert(sizeof(Ahead) <= AHEAD_WORDS * sizeof(int64_t), "a round has room for it");

static const int64_t *plan_of(const int64_t *tiles, int64_t group) {
  return (const int64_t *)(intptr_t)tiles[TILES_PLANS + group];
}

static const int64_t *cut_of(const int64_t *tiles, int64_t group) {
  return tiles + TILES_CUTS + group * CUT_WORDS;
}

static int64_t *box_of(int64_t *round, const int64_t *tiles, int64_t group) {
  return round + round_box(plan_of(tiles, 0)[PLAN_CURSORS], group);
}

static void find_box(int64_t *box, const int64_t *plan, const int64_t *cut, int64_t number) {
  int64_t cursors = plan[PLAN_CURSORS], *offsets = box + BLOCK_RANK;
  for (int64_t c = 0; c < cursors; ++c)
    offsets[c] = plan[PLAN_ORIGIN + c];
  for (int64_t axis = 0; axis < BLOCK_RANK; ++axis)
    box[axis] = axis < cut[CUT_AXIS] ? plan_row(plan, axis)[0] : 1;
  box[cut[CUT_AXIS]] = cut[CUT_SIZE];
  for (int64_t axis = cut[CUT_AXIS], size = cut[CUT_SIZE]; number; ++axis, size = 1) {
    const int64_t *row = plan_row(plan, axis);
    int64_t pieces = divide_up(row[0], size), first = number % pieces * size;
    number /= pieces;
    if (axis == cut[CUT_AXIS])
      box[axis] = least_of(size, row[0] - first);
    for (int64_t c = 0; c < cursors; ++c)
      offsets[c] += (uint64_t)wrapping_product(row[1 + c], first);
  }
}

// Writes the boxes of a task and a depth into the slots that the next round will read.
static void find_boxes(int64_t *round, const int64_t *tiles, int64_t task, int64_t depth) {
  find_box(box_of(round, tiles, GROUPS + GROUP_DEPTH), plan_of(tiles, GROUP_DEPTH),
           cut_of(tiles, GROUP_DEPTH), depth);
  for (int64_t group = GROUP_COLUMNS; group >= 0 && depth == 0; --group) {
    int64_t count = cut_of(tiles, group)[CUT_BOXES];
    find_box(box_of(round, tiles, GROUPS + group), plan_of(tiles, group), cut_of(tiles, group),
             task % count);
    task /= count;
  }
}

// Adds to the prefetch list the bytes that one operand's boxes cover, approximated as evenly spaced
// rows. An axis with a short step lengthens the row. The longest of the other axes gives the number
// of rows.
static void add_footprint(int64_t *round, const int64_t *tiles, int64_t memory, int64_t boxes) {
  static const int64_t groups[MEMORIES][2] = {
      {GROUP_DEPTH, GROUP_ROWS}, {GROUP_COLUMNS, GROUP_DEPTH}, {GROUP_COLUMNS, GROUP_ROWS}};
  const int64_t *about = tiles + TILES_MEMORIES + memory * MEMORY_WORDS;
  int64_t cursor = about[MEMORY_CURSOR];
  uint64_t first =
      about[MEMORY_BASE] + (uint64_t)box_of(round, tiles, boxes + GROUP_BATCH)[BLOCK_RANK + cursor];
  Footprint print = {0, 1, 0, about[MEMORY_WIDTH]};
  for (int side = 0; side < 2 && print.bytes; ++side) {
    const int64_t *box = box_of(round, tiles, boxes + groups[memory][side]);
    first += box[BLOCK_RANK + cursor];
    for (int64_t axis = 0; axis < BLOCK_RANK; ++axis) {
      int64_t pitch = plan_row(plan_of(tiles, groups[memory][side]), axis)[1 + cursor];
      if (print.bytes < MOST_AHEAD_BYTES && (uint64_t)pitch <= 2 * (uint64_t)print.bytes) {
        print.bytes += pitch * (box[axis] - 1);
      } else if (box[axis] > print.rows) {
        print.rows = box[axis];
        print.pitch = pitch;
      }
    }
  }
  Ahead *ahead = (Ahead *)(round + ROUND_AHEAD);
  print.first = (int64_t)first;
  if (print.bytes && print.bytes * print.rows <= MOST_AHEAD_BYTES)
    ahead->footprints[ahead->count++] = print;
}

static void plan_ahead(int64_t *round, const int64_t *tiles, bool has_next) {
  Ahead *ahead = (Ahead *)(round + ROUND_AHEAD);
  ahead->count = ahead->done = 0;
  if (round[ROUND_IS_LAST])
    add_footprint(round, tiles, MEMORY_OUTPUT, 0);
  for (int64_t memory = MEMORY_LEFT; has_next && memory <= MEMORY_RIGHT; ++memory)
    add_footprint(round, tiles, memory, GROUPS);
  const int64_t *rows = box_of(round, tiles, GROUP_ROWS),
                *columns = box_of(round, tiles, GROUP_COLUMNS);
  int64_t lines = 0, sums = rows[0] * rows[1] * rows[2] * columns[0] * columns[1] * columns[2];
  for (int64_t i = 0; i < ahead->count; ++i)
    lines += ahead->footprints[i].rows * (ahead->footprints[i].bytes / LINE_BYTES + 1);
  ahead->lines_at_once = least_of(lines * tiles[TILES_TILE_SUMS] / sums + 1, MOST_LINES_AT_ONCE);
}

static int64_t claim_task(int64_t *tiles) {
  return __atomic_fetch_add(&tiles[TILES_NEXT_TASK], 1, __ATOMIC_RELAXED);
}

// To prefetch for its next task, a thread must claim that early. It does so only with
// TILES_LOOKS_AHEAD: if tasks are few, an early claim might leave another thread with none.
int32_t opsmith_rt_next_round(int64_t *round, int64_t *tiles) {
  bool is_new = round[ROUND_TASK] < 0 || round[ROUND_IS_LAST];
  bool is_known = round[ROUND_TASK] >= 0 && (!is_new || tiles[TILES_LOOKS_AHEAD]);
  if (is_new)
    round[ROUND_TASK] = is_known ? round[ROUND_NEXT_TASK] : claim_task(tiles);
  if (round[ROUND_TASK] >= tiles[TILES_TASKS])
    return false;
  if (!is_known)
    find_boxes(round, tiles, round[ROUND_TASK], 0);
  int64_t *own = box_of(round, tiles, 0), *next = box_of(round, tiles, GROUPS);
  memcpy(own, next, (next - own) * sizeof *own);

  round[ROUND_DEPTH] = is_new ? 0 : round[ROUND_DEPTH] + 1;
  round[ROUND_IS_LAST] = round[ROUND_DEPTH] + 1 == cut_of(tiles, GROUP_DEPTH)[CUT_BOXES];
  round[ROUND_NEXT_TASK] = !round[ROUND_IS_LAST]      ? round[ROUND_TASK]
                           : tiles[TILES_LOOKS_AHEAD] ? claim_task(tiles)
                                                      : INT64_MAX;
  bool has_next = round[ROUND_NEXT_TASK] < tiles[TILES_TASKS];
  if (has_next)
    find_boxes(round, tiles, round[ROUND_NEXT_TASK],
               round[ROUND_IS_LAST] ? 0 : round[ROUND_DEPTH] + 1);
  plan_ahead(round, tiles, has_next);
  return true;
}

void opsmith_rt_fetch_ahead(int64_t *round) {
  Ahead *ahead = (Ahead *)(round + ROUND_AHEAD);
  for (int64_t left = ahead->lines_at_once; left > 0 && ahead->count;) {
    Footprint *print = &ahead->footprints[ahead->count - 1];
    uintptr_t row = print->first & -LINE_BYTES;
    int64_t end = print->first - (int64_t)row + print->bytes, done = ahead->done;
    for (; done < end && left > 0; done += LINE_BYTES, --left)
      __builtin_prefetch((const void *)(row + done), 0, 2);
    ahead->done = done < end ? done : 0;
    if (done < end)
      return;
    print->first += (uint64_t)print->pitch;
    ahead->count -= --print->rows == 0;
  }
}
