// Lays a plan out over a GPU's threads.
//
// Threads follow the plan's order, whose innermost axis is the one along which the output is
// densest, so a warp's writes coalesce. One element for each thread would leave too few bytes in
// flight to keep the memory busy, and pay for a whole division of its number among the axes. So a
// thread takes several *lanes*, in the first of these ways that fits:
//
// - Tiled: a read is scattered along the innermost axis, and dense along another. A block takes a
//   tile of those two, and transposes it in shared memory.
// - Dense: the lanes are neighbours on the innermost axis, and one aligned access serves them all.
// - Spread: the lanes are far apart, on whichever axis wastes the fewest. Each lane's access is
//   then as coalesced as that of a thread with one element.
#include "runtime/cuda/grid.h"
#include "runtime/core/arithmetic.h"
#include "runtime/cuda/kernel.h"
#include "runtime/loops/plan.h"

typedef struct Axes {
  const int64_t *kernel, *plan;
  int64_t cursors;
  int64_t rank;
  const int64_t *rows[PLAN_ROWS]; // an extent, and then each cursor's step
} Axes;

// How an axis is cut into pieces, in units of its iterations.
typedef struct Cut {
  int64_t axis; // or -1, for pieces of one element
  int64_t pieces, piece_step, own_step;
} Cut;

static int64_t cursor_fact(const Axes *axes, int64_t cursor, int64_t word) {
  return axes->kernel[KERNEL_CURSORS + cursor * CURSOR_WORDS + word];
}

static bool has_role(const Axes *axes, int64_t cursor, int64_t role) {
  return cursor_fact(axes, cursor, CURSOR_ROLES) & role;
}

// How full the pieces are if an axis is cut into pieces of `size`, from 0 to 1.
static double fill_of(int64_t extent, int64_t size) {
  return (double)extent / ((double)divide_up(extent, size) * (double)size);
}

// Returns the axis to tile with the innermost one, or 0. Read directly, elements of 4 bytes use an
// eighth of each sector, so a tile that is emptier than that gains nothing.
static int64_t find_tile_axis(const Axes *axes) {
  for (int64_t c = 0; c < axes->cursors; ++c) {
    if (!has_role(axes, c, CURSOR_SHARED) || plan_distance(axes->plan, 0, c) < SECTOR_BYTES)
      continue;
    int64_t best = 0;
    uint64_t least = SECTOR_BYTES;
    for (int64_t axis = 1; axis < axes->rank; ++axis) {
      uint64_t step = plan_distance(axes->plan, axis, c);
      double fill = fill_of(axes->rows[0][0], TILE_SIDE) * fill_of(axes->rows[axis][0], TILE_SIDE);
      if (step && step < least && fill >= 1.0 / 8) {
        least = step;
        best = axis;
      }
    }
    if (best)
      return best;
  }
  return 0;
}

// Lanes can lie along an axis only if no CURSOR_STEADY moves along it.
static bool can_hold_lanes(const Axes *axes, int64_t axis) {
  for (int64_t c = 0; c < axes->cursors; ++c)
    if (has_role(axes, c, CURSOR_STEADY) && axes->rows[axis][1 + c])
      return false;
  return true;
}

// A row's last piece may be partial, and then runs lane by lane. So short rows must divide evenly.
static bool is_dense(const Axes *axes, const int64_t *starts) {
  int64_t lanes = axes->kernel[KERNEL_LANES], extent = axes->rows[0][0];
  if (!can_hold_lanes(axes, 0) || (extent % lanes && extent < TILE_SIDE * lanes))
    return false;
  bool any = false;
  for (int64_t c = 0; c < axes->cursors; ++c) {
    if (!has_role(axes, c, CURSOR_DENSE))
      continue;
    int64_t width = cursor_fact(axes, c, CURSOR_WIDTH);
    // The base of a tabled cursor has the bits of all the table's pointers, and is no address.
    uint64_t base = cursor_fact(axes, c, CURSOR_BASE);
    bool is_tabled = c >= 64 || has_bit(axes->plan[PLAN_TABLED], c);
    uint64_t addresses = is_tabled ? base | starts[c] : base + starts[c];
    for (int64_t axis = 1; axis < axes->rank; ++axis)
      addresses |= axes->rows[axis][1 + c];
    if (axes->rows[0][1 + c] != width || addresses & (lanes * width - 1))
      return false;
    any = true;
  }
  return any;
}

// Picks the axis along which a thread's lanes lie: the one that leaves the fewest lanes idle. An
// inner axis must be an eighth fuller than an outer one to win.
static Cut spread_lanes(const Axes *axes, int64_t inner_rank) {
  int64_t lanes = axes->kernel[KERNEL_LANES];
  Cut cut = {-1, 1, 1, 1};
  double best = 0;
  for (int64_t axis = inner_rank - 1; axis >= 0; --axis) {
    int64_t extent = axes->rows[axis][0], pieces = divide_up(extent, lanes);
    // On the innermost axis, whole warps keep each lane's accesses in step with the sectors.
    if (axis == 0 && axes->kernel[KERNEL_TEAM] == 1 && pieces < INT32_MAX)
      pieces = extent < TILE_SIDE ? extent : divide_up(pieces, TILE_SIDE) * TILE_SIDE;
    double fill = (double)extent / ((double)pieces * (double)lanes);
    if (can_hold_lanes(axes, axis) && fill > best * 9 / 8) {
      best = fill;
      cut = (Cut){axis, pieces, 1, pieces};
    }
  }
  return cut;
}

// Writes the grid's table, in which an axis that is cut counts its pieces. Returns the number of
// pieces.
static int64_t write_table(int64_t *words, const Axes *axes, int64_t rank, const Cut *cuts) {
  int64_t cursors = axes->cursors, pieces = 1;
  int64_t *table = words + grid_table(cursors);
  table[TABLE_RANK] = rank;
  for (int64_t own = 0; own < OWN_AXES; ++own) {
    const int64_t *cut = cuts[own].axis < 0 ? NULL : axes->rows[cuts[own].axis];
    words[GRID_STARTS + cursors + own] = cut ? cut[0] : 1;
    for (int64_t c = 0; c < cursors; ++c)
      words[grid_own_steps(cursors, own) + c] =
          cut ? wrapping_product(cut[1 + c], cuts[own].own_step) : 0;
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t *row = table + table_row(cursors + OWN_AXES, axis);
    int64_t extent = axes->rows[axis][0], scale = 1;
    for (int64_t own = 0; own < OWN_AXES; ++own) {
      if (cuts[own].axis == axis) {
        extent = cuts[own].pieces;
        scale = cuts[own].piece_step;
      }
      row[DIVISOR_WORDS + cursors + own] = cuts[own].axis == axis ? -scale : 0;
    }
    opsmith_rt_divisor(row, extent);
    for (int64_t c = 0; c < cursors; ++c)
      row[DIVISOR_WORDS + c] = wrapping_product(axes->rows[axis][1 + c], scale);
    pieces *= extent;
  }
  return pieces;
}

void opsmith_rt_lay_out_grid(Grid *grid, int64_t *words, const int64_t *kernel, const int64_t *plan,
                             uint64_t reach, int64_t most_blocks) {
  Axes axes;
  axes.kernel = kernel;
  axes.plan = plan;
  axes.cursors = plan[PLAN_CURSORS];
  axes.rank = 0;
  for (int64_t axis = 0; axis < plan[PLAN_RANK]; ++axis)
    if (axis == 0 || plan_row(plan, axis)[0] > 1)
      axes.rows[axes.rank++] = plan_row(plan, axis);
  for (int64_t c = 0; c < axes.cursors; ++c)
    words[GRID_STARTS + c] += (uint64_t)plan[PLAN_ORIGIN + c];
  int64_t rank = axes.rank < kernel[KERNEL_AXES] ? axes.rank : kernel[KERNEL_AXES];

  Cut cuts[OWN_AXES] = {{-1, 1, 1, 1}, {-1, 1, 1, 1}};
  int64_t tile_axis = find_tile_axis(&axes), lanes = kernel[KERNEL_LANES];
  words[GRID_IS_DENSE] = !tile_axis && is_dense(&axes, words + GRID_STARTS);
  if (tile_axis) {
    const int64_t *paired = axes.rows[tile_axis];
    memmove((void *)(axes.rows + 2), (const void *)(axes.rows + 1),
            (tile_axis - 1) * sizeof *axes.rows);
    axes.rows[1] = paired;
    for (int64_t own = 0; own < OWN_AXES; ++own)
      cuts[own] = (Cut){own, divide_up(axes.rows[own][0], TILE_SIDE), TILE_SIDE, 1};
  } else if (words[GRID_IS_DENSE]) {
    cuts[0] = (Cut){0, divide_up(axes.rows[0][0], lanes), lanes, 1};
  } else {
    cuts[0] = spread_lanes(&axes, rank);
  }
  opsmith_rt_divisor(words + GRID_SPACING, cuts[0].own_step);
  int64_t pieces = words[GRID_PIECES] = write_table(words, &axes, rank, cuts);

  grid->outer_rank = axes.rank - rank;
  memcpy((void *)grid->outer_rows, (const void *)(axes.rows + rank),
         grid->outer_rank * sizeof *axes.rows);
  int64_t per_block = tile_axis ? 1 : block_threads(kernel[KERNEL_TEAM]) / kernel[KERNEL_TEAM],
          blocks = divide_up(pieces, per_block);
  grid->blocks = blocks < most_blocks ? blocks : most_blocks;

  // Sums and products may wrap on the way to a value that fits. What must fit is each value that is
  // compared, divided or added to a pointer: the call's own, what is left of an axis, and the loop
  // counter, which steps once past the last piece.
  const int64_t *left = words + GRID_STARTS + axes.cursors;
  bool fits = reach < INT32_MAX && left[0] < INT32_MAX && left[1] < INT32_MAX &&
              pieces - 1 <= INT32_MAX - grid->blocks * per_block;
  grid->form = (tile_axis ? FORM_TILED : 0) | (fits ? 0 : FORM_WIDE);
}
