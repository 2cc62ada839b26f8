// Walks a plan. It cuts one thread's *share* of the plan into boxes of planes, rows and columns,
// which generated code runs. A share is a range of the plan's elements, so any shape divides
// evenly; only the boxes at its two ends are partial. A share of a sliced plan is a range along one
// row.
#include "runtime/core/arithmetic.h"
#include "runtime/generated.h"
#include "runtime/loops/plan.h"

// Shares end at whole rows if each thread still gets this many, which keeps them within 1/8 of
// even.
enum { ROWS_PER_SHARE = 8 };
// Otherwise long shares end at multiples of this many elements, and so split no vector.
enum { SHARE_ALIGNMENT = 64 };

static int64_t *indices_of(int64_t *walk, const int64_t *plan) {
  return walk + WALK_OFFSETS + plan[PLAN_CURSORS];
}

static int64_t extent_at(const int64_t *walk, const int64_t *plan, int64_t axis) {
  return axis == plan[PLAN_SLICED] ? walk[WALK_SLICE] : plan_row(plan, axis)[0];
}

static void move(int64_t *walk, const int64_t *plan, int64_t axis, int64_t distance) {
  const int64_t *steps = plan_row(plan, axis) + 1;
  int64_t cursors = plan[PLAN_CURSORS];
  indices_of(walk, plan)[axis] += distance;
  for (int64_t c = 0; c < cursors; ++c)
    walk[WALK_OFFSETS + c] += (uint64_t)wrapping_product(steps[c], distance);
}

// Shares `elements` out in multiples of `unit`, if there are enough of those.
static int64_t share_start(int64_t elements, int64_t unit, int64_t share, int64_t shares) {
  if (share == 0 || share == shares)
    return share ? elements : 0;
  if (elements / unit < ROWS_PER_SHARE * shares)
    unit = elements / SHARE_ALIGNMENT < ROWS_PER_SHARE * shares ? 1 : SHARE_ALIGNMENT;
  int64_t units = elements / unit;
  return (units / shares * share + units % shares * share / shares) * unit;
}

void opsmith_rt_walk_begin(int64_t *walk, const int64_t *plan, int64_t share, int64_t shares) {
  int64_t elements = plan[PLAN_ELEMENTS], sliced = plan[PLAN_SLICED];
  int64_t whole = sliced < 0 ? elements : plan_row(plan, sliced)[0];
  int64_t unit = sliced < 0 ? plan_row(plan, 0)[0] : whole;
  int64_t start = share_start(whole, unit, share, shares);
  walk[WALK_LEFT] = walk[WALK_SLICE] = share_start(whole, unit, share + 1, shares) - start;
  walk[WALK_LEVEL] = -1;
  for (int64_t c = 0; c < plan[PLAN_CURSORS]; ++c)
    walk[WALK_OFFSETS + c] = plan[PLAN_ORIGIN + c];
  if (sliced >= 0) {
    walk[WALK_LEFT] = shares > 1 ? elements / whole * walk[WALK_SLICE] : elements;
    indices_of(walk, plan)[sliced] = 0;
    move(walk, plan, sliced, start);
    start = 0;
  }
  for (int64_t axis = 0; axis < plan[PLAN_RANK]; ++axis) {
    indices_of(walk, plan)[axis] = 0;
    if (start) {
      int64_t extent = plan_row(plan, axis)[0];
      move(walk, plan, axis, start % extent);
      start /= extent;
    }
  }
}

// Steps past the box that was yielded last.
static void advance(int64_t *walk, const int64_t *plan) {
  const int64_t *indices = indices_of(walk, plan);
  int64_t axis = walk[WALK_LEVEL], distance = walk[axis];
  for (; indices[axis] + distance == extent_at(walk, plan, axis); ++axis, distance = 1)
    if (indices[axis])
      move(walk, plan, axis, -indices[axis]);
  move(walk, plan, axis, distance);
}

int32_t opsmith_rt_walk_next(int64_t *walk, const int64_t *plan) {
  int64_t left = walk[WALK_LEFT];
  if (left == 0)
    return false;
  if (walk[WALK_LEVEL] >= 0)
    advance(walk, plan);

  // Take whole axes while the walk stands at their start, and then part of one.
  const int64_t *indices = indices_of(walk, plan);
  int64_t level = 0, size = 1;
  for (; level < BLOCK_RANK - 1; ++level) {
    int64_t extent = extent_at(walk, plan, level);
    if (indices[level] || left < size * extent)
      break;
    walk[level] = extent;
    size *= extent;
  }
  int64_t count = extent_at(walk, plan, level) - indices[level];
  walk[level] = count * size <= left ? count : left / size;
  for (int64_t outer = level + 1; outer < BLOCK_RANK; ++outer)
    walk[outer] = 1;
  walk[WALK_LEVEL] = level;
  walk[WALK_LEFT] = left - walk[level] * size;
  return true;
}

// Looks ahead along the innermost axis that is long enough. If rows are short, that is a later row,
// since the bytes past a row's end may be a gap. A cursor with a long step along the columns gets
// no prefetch: it is read through a tile copy, or by scalar loads.
int64_t opsmith_rt_ahead(const int64_t *plan, int64_t cursor, int64_t width) {
  int64_t wanted = PREFETCH_BYTES >> (63 - __builtin_clzll(width)), inner = 1;
  if (plan[PLAN_ELEMENTS] < 2 * wanted || magnitude(plan_row(plan, 0)[1 + cursor]) > FAR_STEP)
    return 0;
  for (int64_t axis = 0;; inner *= plan_row(plan, axis++)[0])
    if (inner * plan_row(plan, axis)[0] >= 2 * wanted)
      return wrapping_product(plan_row(plan, axis)[1 + cursor], divide_up(wanted, inner));
}
