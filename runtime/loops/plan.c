// Chooses a nest's loop order for one call.
//
// Every address and every guard of a nest is a cursor: a start, plus a step for each axis. So axes
// can be permuted, reversed and merged by editing a table of steps, and one compiled loop serves
// every rank and layout.
//
// The first cursor is the one that is written. The planner drops axes of extent 1, reverses those
// along which the write goes backwards, and sorts them by the write's step. It merges two
// neighbours if every cursor steps through them as through one. If a read then jumps along the
// innermost axis, the axis on which it moves least becomes the second, so that the two can be
// tiled.
//
// An ordered nest keeps its order, and its axes are only merged. The exception is its longest
// *free* axis, along which no two iterations touch the same memory. Threads share that axis. It
// goes innermost if some access has a short step along it, and else outermost.
//
// An address that is added to a pointer from a table jumps wherever the table's own cursor moves,
// although its step there is 0.
#include "runtime/loops/plan.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/generated.h"

typedef struct Table {
  int64_t *origin;
  int64_t *rows;
  int64_t cursors;
  int64_t count;
  const int64_t *widths;
  uint64_t tabled;
} Table;

static int64_t *row(const Table *table, int64_t number) {
  return table->rows + number * (table->cursors + 1);
}

static bool jumps(const Table *table, const int64_t *steps) {
  for (uint64_t left = table->tabled; left; left &= left - 1)
    if (!table->widths[__builtin_ctzll(left)] && steps[1 + __builtin_ctzll(left)])
      return true;
  return false;
}

static uint64_t distance(const Table *table, int64_t number, int64_t cursor) {
  const int64_t *steps = row(table, number);
  bool is_tabled = cursor < 64 && has_bit(table->tabled, cursor);
  return is_tabled && jumps(table, steps) ? INT64_MAX : magnitude(steps[1 + cursor]);
}

static void move_row_inwards(Table *table, int64_t from, int64_t to) {
  for (; from > to; --from) {
    int64_t *outer = row(table, from), *inner = row(table, from - 1);
    for (int64_t i = 0; i <= table->cursors; ++i) {
      int64_t kept = outer[i];
      outer[i] = inner[i];
      inner[i] = kept;
    }
  }
}

// Adds the row that the caller has written just past the table's end. Unless the nest is ordered,
// it makes the write go forwards along the row, and sorts the row into place.
static void admit_row(Table *table, bool ordered) {
  int64_t from = table->count++, to = from;
  if (ordered || !table->cursors)
    return;
  int64_t *added = row(table, from);
  if (added[1] < 0) {
    for (int64_t c = 0; c < table->cursors; ++c) {
      table->origin[c] += (uint64_t)wrapping_product(added[1 + c], added[0] - 1);
      added[1 + c] = wrapping_product(added[1 + c], -1);
    }
  }
  while (to > 0 && distance(table, to - 1, 0) > distance(table, from, 0))
    --to;
  move_row_inwards(table, from, to);
}

static void add_pack(Table *table, const int64_t *described, bool ordered) {
  const int64_t *pack = (const int64_t *)(intptr_t)described[0];
  for (int64_t dim = pack[PACK_RANK] - 1; dim >= 0; --dim) {
    if (pack[PACK_DIMS + dim] == 1)
      continue;
    int64_t *added = row(table, table->count);
    added[0] = pack[PACK_DIMS + dim];
    for (int64_t i = 1; i <= table->cursors; ++i)
      added[i] = described[i] ? ((const int64_t *)(intptr_t)described[i])[dim] : 0;
    admit_row(table, ordered);
  }
}

static bool continues(const int64_t *inner, const int64_t *outer, int64_t cursors) {
  for (int64_t i = 1; i <= cursors; ++i)
    if (outer[i] != wrapping_product(inner[i], inner[0]))
      return false;
  return true;
}

static void merge_neighbours(Table *table) {
  int64_t last = 0;
  for (int64_t next = 1; next < table->count; ++next) {
    int64_t *inner = row(table, last), *outer = row(table, next);
    if (continues(inner, outer, table->cursors))
      inner[0] *= outer[0];
    else if (++last != next)
      memcpy(row(table, last), outer, (table->cursors + 1) * sizeof *outer);
  }
  table->count = last + 1;
}

static void pair_fast_axes(Table *table) {
  for (int64_t c = 1; c < table->cursors; ++c) {
    uint64_t least = distance(table, 0, c);
    if (!table->widths[c] || least < FAR_STEP)
      continue;
    int64_t fastest = 0;
    for (int64_t axis = 1; axis < table->count; ++axis) {
      uint64_t step = distance(table, axis, c);
      if (step && step < least && step < FAR_STEP) {
        least = step;
        fastest = axis;
      }
    }
    if (fastest) {
      move_row_inwards(table, fastest, 1);
      return;
    }
  }
}

// Whether threads should divide the innermost axis. If a read is transposed, threads that took
// whole rows would all fetch the same cache lines.
static bool is_better_sliced(const Table *table, int64_t elements) {
  int64_t columns = row(table, 0)[0];
  for (int64_t c = 1; c < table->cursors; ++c)
    if (table->widths[c] && distance(table, 1, c) && distance(table, 1, c) < distance(table, 0, c))
      return columns > elements / columns;
  return false;
}

// When threads divide a row, each writes at least this many bytes of it, so that they share few
// cache lines.
enum { LEAST_SLICE_BYTES = 4 * LINE_BYTES };

// Has threads divide the longest of the rows whose bits are set in `free`. That row merges with no
// other.
ASIDE static void slice_free_row(int64_t *plan, Table *table, uint64_t free) {
  int64_t longest = __builtin_ctzll(free);
  for (; free; free &= free - 1)
    if (row(table, __builtin_ctzll(free))[0] > row(table, longest)[0])
      longest = __builtin_ctzll(free);
  move_row_inwards(table, longest, 0);
  Table others = *table;
  others.rows = row(table, 1);
  if (--others.count > 1)
    merge_neighbours(&others);
  table->count = others.count + 1;

  uint64_t extent = row(table, 0)[0], step = distance(table, 0, 0);
  uint64_t shares = step < LEAST_SLICE_BYTES ? extent * step / LEAST_SLICE_BYTES : extent;
  plan[PLAN_SHARES] = shares ? (int64_t)shares : 1;
  plan[PLAN_SLICED] = others.count;
  for (int64_t c = 0; c < table->cursors; ++c)
    if (table->widths[c] && distance(table, 0, c) && distance(table, 0, c) < FAR_STEP)
      plan[PLAN_SLICED] = 0;
  for (int64_t number = 1; number <= plan[PLAN_SLICED]; ++number)
    move_row_inwards(table, number, number - 1);
}

static int64_t extent_of(const int64_t *described, bool is_pack) {
  return is_pack ? ((const int64_t *)(intptr_t)described[0])[PACK_COUNT] : described[0];
}

static void make_plan(int64_t *restrict plan, const int64_t *nest, const int64_t *rows,
                      int64_t cursors) {
  int64_t elements = 1;
  Table table = {plan + PLAN_ORIGIN, plan + PLAN_ORIGIN + cursors, cursors, 0, nest + NEST_WIDTHS,
                 nest[NEST_TABLED]};
  bool ordered = nest[NEST_ORDERED];
  uint64_t packs = nest[NEST_PACKS], free = 0;
  for (int64_t axis = 0; axis < nest[NEST_AXES]; ++axis)
    elements =
        wrapping_product(elements, extent_of(rows + axis * (cursors + 1), packs >> axis & 1));
  for (int64_t c = 0; c < cursors; ++c)
    table.origin[c] = 0;

  for (int64_t axis = elements ? nest[NEST_AXES] - 1 : -1; axis >= 0; --axis) {
    const int64_t *described = rows + axis * (cursors + 1);
    int64_t first = table.count;
    if (packs >> axis & 1) {
      add_pack(&table, described, ordered);
    } else if (described[0] != 1) {
      int64_t *added = row(&table, table.count);
      for (int64_t i = 0; i <= cursors; ++i)
        added[i] = described[i];
      admit_row(&table, ordered);
    }
    if (has_bit(nest[NEST_FREE], axis))
      free |= (UINT64_C(1) << table.count) - (UINT64_C(1) << first);
  }
  plan[PLAN_SHARES] = ordered ? 1 : elements;
  plan[PLAN_SLICED] = -1;
  if (free)
    slice_free_row(plan, &table, free);
  else if (table.count > 1)
    merge_neighbours(&table);
  if (table.count > 2 && !ordered)
    pair_fast_axes(&table);
  if (table.count > 1 && !ordered && is_better_sliced(&table, elements))
    plan[PLAN_SLICED] = 0;
  plan[PLAN_TABLED] = nest[NEST_TABLED];
  plan[PLAN_JUMPS] = 0;
  for (int64_t axis = 0; table.tabled && axis < table.count; ++axis)
    plan[PLAN_JUMPS] |= (int64_t)((uint64_t)jumps(&table, row(&table, axis)) << axis);
  for (; table.count < BLOCK_RANK; ++table.count) {
    int64_t *padding = row(&table, table.count);
    padding[0] = 1;
    for (int64_t i = 1; i <= cursors; ++i)
      padding[i] = 0;
  }
  plan[PLAN_RANK] = table.count;
  plan[PLAN_CURSORS] = cursors;
  plan[PLAN_ELEMENTS] = elements;
}

// The caller has shown that the product of the extents fits in 63 bits. Constant counts of cursors
// let the C compiler unroll the loops over them, which halves the time.
__attribute__((flatten)) void opsmith_rt_plan(int64_t *plan, const int64_t *nest,
                                              const int64_t *rows) {
  if (nest[NEST_CURSORS] == 1)
    make_plan(plan, nest, rows, 1);
  else if (nest[NEST_CURSORS] == 2)
    make_plan(plan, nest, rows, 2);
  else if (nest[NEST_CURSORS] == 3)
    make_plan(plan, nest, rows, 3);
  else if (nest[NEST_CURSORS] == 4)
    make_plan(plan, nest, rows, 4);
  else
    make_plan(plan, nest, rows, nest[NEST_CURSORS]);
}
