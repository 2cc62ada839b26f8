// Reads the plans that opsmith_rt_plan writes.
#ifndef OPSMITH_RUNTIME_LOOPS_PLAN_H
#define OPSMITH_RUNTIME_LOOPS_PLAN_H

#include "runtime/core/arithmetic.h"
#include "runtime/generated.h"

static inline const int64_t *plan_row(const int64_t *plan, int64_t number) {
  return plan + PLAN_ORIGIN + plan[PLAN_CURSORS] + number * (plan[PLAN_CURSORS] + 1);
}

// How far a cursor's address moves in one step along a row of the plan. A step to another pointer
// of a table counts as infinitely far.
static inline uint64_t plan_distance(const int64_t *plan, int64_t number, int64_t cursor) {
  if (cursor < 64 && has_bit(plan[PLAN_TABLED], cursor) && has_bit(plan[PLAN_JUMPS], number))
    return INT64_MAX;
  return magnitude(plan_row(plan, number)[1 + cursor]);
}

#endif // OPSMITH_RUNTIME_LOOPS_PLAN_H
