// Cuts a pack into boxes, in each of which some subscripts are linear or wholly out of range.
//
// Take `x[p - 1]` for an `x` of 4 by 4, where `p` runs over 6 by 6. Along dimension 0, the indices
// fall into three *segments*: row 0 is out of range, rows 1 to 4 are in range, and row 5 is out. A
// segment that is out of range needs no more cuts, so rows 0 and 5 are a box each. The middle one
// is cut along dimension 1 in the same way, which makes five boxes in all.
//
// A segment is found by evaluating the subscript at its first index. Each operator gives a value, a
// slope, and the number of indices for which that slope holds. A `mod` holds until it wraps, and a
// `max` until its operands cross. So every expression can be cut, though `p * p` has a box for each
// element.
#include "runtime/core/arithmetic.h"
#include "runtime/generated.h"
#include <stddef.h>

// At the i-th index from here, for i below `length`, an expression is value + i * slope.
typedef struct Segment {
  int64_t value, slope, length;
} Segment;

// Shortens the segment, so that a gap which shrinks by `rate` at each index never becomes negative.
static void stop_within(Segment *segment, uint64_t gap, uint64_t rate) {
  if (rate && gap / rate < (uint64_t)segment->length)
    segment->length = (int64_t)(gap / rate) + 1;
}

// Ends the segment before an offset that moves by `slope` leaves the range from 0 to size - 1.
static void stay_in_range(Segment *segment, int64_t offset, int64_t slope, int64_t size) {
  stop_within(segment, slope < 0 ? offset : size - 1 - offset, magnitude(slope));
}

static Segment extreme_of(Segment a, Segment b, bool is_max) {
  bool is_a_above = a.value != b.value ? a.value > b.value : a.slope > b.slope;
  Segment above = is_a_above ? a : b, below = is_a_above ? b : a, own = is_max ? above : below;
  own.length = least_of(a.length, b.length);
  if (below.slope > above.slope)
    stop_within(&own, (uint64_t)above.value - (uint64_t)below.value,
                (uint64_t)below.slope - (uint64_t)above.slope);
  return own;
}

// The call has checked that the divisor is positive.
static Segment divide_segment(int64_t kind, Segment a, int64_t divisor) {
  int64_t quotient = a.value / divisor, rest = a.value % divisor;
  if (rest < 0) {
    rest += divisor;
    --quotient;
  }
  Segment own = {kind == TERM_MOD ? rest : quotient + (kind == TERM_CEILDIV && rest), 0, a.length};
  if (a.slope % divisor == 0) {
    own.slope = kind == TERM_MOD ? 0 : a.slope / divisor;
    return own;
  }
  // A quotient that is rounded up changes one later than one that is rounded down.
  if (kind == TERM_CEILDIV)
    rest = (rest ? rest : divisor) - 1;
  own.slope = kind == TERM_MOD ? a.slope : 0;
  stay_in_range(&own, rest, a.slope, divisor);
  return own;
}

// Values wrap, since the call has checked that a subscript's own value fits.
static Segment combine_segments(int64_t kind, Segment a, Segment b) {
  Segment own = {0, 0, least_of(a.length, b.length)};
  bool is_curved = false;
  if (kind == TERM_ADD) {
    (void)__builtin_add_overflow(a.value, b.value, &own.value);
    is_curved = __builtin_add_overflow(a.slope, b.slope, &own.slope);
  } else if (kind == TERM_SUB) {
    (void)__builtin_sub_overflow(a.value, b.value, &own.value);
    is_curved = __builtin_sub_overflow(a.slope, b.slope, &own.slope);
  } else if (kind == TERM_MUL) {
    own.value = wrapping_product(a.value, b.value);
    is_curved =
        (a.slope && b.slope) || (a.slope ? __builtin_mul_overflow(a.slope, b.value, &own.slope)
                                         : __builtin_mul_overflow(a.value, b.slope, &own.slope));
  } else if (kind == TERM_MIN || kind == TERM_MAX) {
    own = extreme_of(a, b, kind == TERM_MAX);
  } else {
    a.length = own.length;
    own = divide_segment(kind, a, b.value);
    is_curved = b.slope != 0;
  }
  return is_curved ? (Segment){own.value, 0, 1} : own;
}

// Evaluates the expression at `*terms` for one dimension, and moves past it.
static Segment evaluate_terms(const int64_t **terms, int64_t dim, Segment axis) {
  int64_t kind = (*terms)[TERM_KIND], value = (*terms)[TERM_VALUE];
  *terms += TERM_WORDS;
  if (kind == TERM_AXIS)
    return axis;
  if (kind == TERM_DIMS)
    value = ((const int64_t *)(intptr_t)value)[PACK_DIMS + dim];
  if (kind == TERM_NUMBER || kind == TERM_DIMS)
    return (Segment){value, 0, axis.length};
  Segment first = evaluate_terms(terms, dim, axis);
  if (kind == TERM_ABS)
    return extreme_of(first, combine_segments(TERM_SUB, (Segment){0, 0, axis.length}, first), true);
  return combine_segments(kind, first, evaluate_terms(terms, dim, axis));
}

//===--- Boxes ------------------------------------------------------------===//

static ptrdiff_t window_at(int64_t number) { return BOXES_WINDOWS + number * WINDOW_WORDS; }

// Ends the segment where it enters or leaves a dimension of that size. Returns whether it is
// inside.
static bool clip_segment(Segment *segment, int64_t size) {
  int64_t value = segment->value, slope = segment->slope;
  if (value < 0)
    stop_within(segment, -1 - value, slope > 0 ? slope : 0);
  else if (value >= size)
    stop_within(segment, value - size, slope < 0 ? magnitude(slope) : 0);
  else
    stay_in_range(segment, value, slope, size);
  return value >= 0 && value < size;
}

// Finds how far the box reaches along a dimension. WINDOW_OUTSIDE has the bit of the first
// dimension along which the window is out of range.
static void cut_dim(int64_t *boxes, int64_t dim) {
  const int64_t *pack = (const int64_t *)(intptr_t)boxes[BOXES_PACK];
  const int64_t *terms = (const int64_t *)(intptr_t)boxes[BOXES_TERMS];
  int64_t first = boxes[window_at(0) + WINDOW_FIRSTS + dim];
  Segment axis = {first, 1, pack[PACK_DIMS + dim] - first};
  for (int64_t number = 1; number <= boxes[BOXES_SUBSCRIPTS]; ++number) {
    int64_t *window = boxes + window_at(number), size = evaluate_terms(&terms, dim, axis).value;
    Segment own = evaluate_terms(&terms, dim, axis);
    window[WINDOW_OUTSIDE] &= (int64_t)((UINT64_C(1) << dim) - 1);
    if (window[WINDOW_OUTSIDE])
      continue;
    window[WINDOW_OUTSIDE] = (int64_t)((uint64_t)!clip_segment(&own, size) << dim);
    window[WINDOW_FIRSTS + dim] = own.value;
    window[WINDOW_SLOPES + dim] = own.slope;
    axis.length = own.length;
  }
  boxes[BOXES_BOX + PACK_DIMS + dim] = axis.length;
}

void opsmith_rt_boxes_begin(int64_t *boxes, const int64_t *pack, const int64_t *terms,
                            int64_t subscripts) {
  boxes[BOXES_PACK] = (intptr_t)pack;
  boxes[BOXES_TERMS] = (intptr_t)terms;
  boxes[BOXES_SUBSCRIPTS] = subscripts;
  boxes[BOXES_BOX + PACK_COUNT] = 0;
  boxes[BOXES_BOX + PACK_RANK] = pack[PACK_RANK];
  for (int64_t number = 0; number <= subscripts; ++number)
    boxes[window_at(number) + WINDOW_OUTSIDE] = 0;
  for (int64_t dim = 0; dim < pack[PACK_RANK]; ++dim) {
    boxes[window_at(0) + WINDOW_FIRSTS + dim] = 0;
    boxes[window_at(0) + WINDOW_SLOPES + dim] = 1;
  }
}

// The boxes come in row-major order. Before the first, the box has no elements.
int32_t opsmith_rt_boxes_next(int64_t *boxes) {
  const int64_t *pack = (const int64_t *)(intptr_t)boxes[BOXES_PACK];
  int64_t *box = boxes + BOXES_BOX, *firsts = boxes + window_at(0) + WINDOW_FIRSTS;
  int64_t rank = pack[PACK_RANK], moved = 0;
  if (box[PACK_COUNT]) {
    for (moved = rank - 1; moved >= 0; firsts[moved--] = 0) {
      firsts[moved] += box[PACK_DIMS + moved];
      if (firsts[moved] < pack[PACK_DIMS + moved])
        break;
    }
    if (moved < 0)
      return false;
  }
  box[PACK_COUNT] = 1;
  boxes[BOXES_CORNER] = 0;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (dim >= moved)
      cut_dim(boxes, dim);
    box[PACK_COUNT] *= box[PACK_DIMS + dim];
    boxes[BOXES_CORNER] = boxes[BOXES_CORNER] * pack[PACK_DIMS + dim] + firsts[dim];
  }
  return true;
}

int64_t opsmith_rt_window_steps(int64_t *steps, const int64_t *boxes, int64_t window,
                                const int64_t *strides) {
  const int64_t *own = boxes + window_at(window);
  uint64_t offset = 0;
  for (int64_t dim = 0; dim < boxes[BOXES_BOX + PACK_RANK]; ++dim) {
    steps[dim] = 0;
    if (own[WINDOW_OUTSIDE])
      continue;
    steps[dim] = wrapping_product(own[WINDOW_SLOPES + dim], strides[dim]);
    offset += wrapping_product(own[WINDOW_FIRSTS + dim], strides[dim]);
  }
  return (int64_t)offset;
}
