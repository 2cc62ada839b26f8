// Whether strided views share a byte.
//
// That is the question whether sum(step * k) can equal a target, with each k in a range, which is
// hard in general. But in real layouts each step exceeds what the smaller ones can add up to, or
// nearly. So a search from the largest step down has one or two choices at each, and is exact.
// Where it has many, as for `x[0::2]` and `x[1::4]`, a common divisor of the steps usually rules
// them all out. The search gives up when its tries run out.
#include "runtime/memory/overlap.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/tensor.h"
#include "runtime/generated.h"

typedef struct Term {
  uint64_t step;
  uint64_t most; // k runs from 0 to this
} Term;

// Terms by falling step. The spans of the tensors fit in 63 bits, so no sum here overflows.
typedef struct Sum {
  Term terms[2 * OPSMITH_MAX_RANK + 1];
  int count;
  int64_t *tries;
} Sum;

static void add_term(Sum *sum, uint64_t step, uint64_t most, bool merges) {
  int at = 0;
  while (at < sum->count && sum->terms[at].step > step)
    ++at;
  if (merges && at < sum->count && sum->terms[at].step == step) {
    sum->terms[at].most += most;
    return;
  }
  for (int i = sum->count++; i > at; --i)
    sum->terms[i] = sum->terms[i - 1];
  sum->terms[at] = (Term){step, most};
}

static uint64_t reach_from(const Sum *sum, int first) {
  uint64_t reach = 0;
  for (int i = first; i < sum->count; ++i)
    reach += sum->terms[i].step * sum->terms[i].most;
  return reach;
}

// The larger terms add up to a multiple of their steps' common divisor. So the smaller ones must
// be able to make up the remainder.
ASIDE static bool leaves_a_remainder(const Sum *sum, int first, uint64_t target, uint64_t reach) {
  int64_t divisor = 0;
  for (int i = first; i < sum->count && divisor != 1; ++i) {
    divisor = opsmith_rt_gcd((int64_t)sum->terms[i].step, divisor);
    reach -= sum->terms[i].step * sum->terms[i].most;
    if (target % (uint64_t)divisor > reach)
      return true;
  }
  return false;
}

// `reach` is the most that the terms from `first` on can add up to.
static Overlap search(Sum *sum, int first, uint64_t target, uint64_t reach) {
  if (target == 0 || target > reach)
    return target ? OVERLAP_NONE : OVERLAP_CERTAIN;
  Term term = sum->terms[first];
  uint64_t rest = reach - term.step * term.most;
  uint64_t k = target > rest ? (target - rest - 1) / term.step + 1 : 0;
  if (rest > term.step && leaves_a_remainder(sum, first, target, reach))
    return OVERLAP_NONE;
  for (; k <= term.most && k * term.step <= target; ++k) {
    Overlap found =
        --*sum->tries < 0 ? OVERLAP_UNKNOWN : search(sum, first + 1, target - k * term.step, rest);
    if (found != OVERLAP_NONE)
      return found;
  }
  return OVERLAP_NONE;
}

static void add_dims(Sum *sum, const DLTensor *tensor, uint64_t unit, bool merges) {
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  for (int i = 0; i < tensor->ndim; ++i)
    if (tensor->shape[i] > 1 && (strides[i] || !merges))
      add_term(sum, magnitude(strides[i]) * unit, tensor->shape[i] - 1, merges);
}

// Count up from the lowest byte of `a`, and down from the highest of `b`, and see if they meet.
Overlap opsmith_rt_overlap(const DLTensor *a, const DLTensor *b, uint64_t lowest_to_highest,
                           int64_t *tries) {
  Sum sum;
  sum.count = 0;
  sum.tries = tries;
  uint64_t a_width = a->dtype.bits / 8, b_width = b->dtype.bits / 8;
  add_dims(&sum, a, a_width, true);
  add_dims(&sum, b, b_width, true);
  add_term(&sum, 1, a_width - 1 + b_width - 1, true);
  return search(&sum, 0, lowest_to_highest, reach_from(&sum, 0));
}

// Whether two different indices give one address. Take the first dimension in which they differ, by
// falling stride: there the difference is at least 1, and in the later dimensions it may have
// either sign. So this runs one search for each choice of that dimension.
Overlap opsmith_rt_self_overlap(const DLTensor *tensor) {
  int64_t tries = OUTPUT_TRIES;
  Sum sum;
  sum.count = 0;
  sum.tries = &tries;
  add_dims(&sum, tensor, 1, false);
  if (sum.count && sum.terms[sum.count - 1].step == 0)
    return OVERLAP_CERTAIN;
  uint64_t later = 0;
  for (int i = sum.count - 1; i >= 0; --i) {
    Term own = sum.terms[i];
    sum.terms[i].most = own.most - 1;
    Overlap found =
        later < own.step ? OVERLAP_NONE : search(&sum, i, later - own.step, reach_from(&sum, i));
    if (found != OVERLAP_NONE)
      return found;
    sum.terms[i].most = 2 * own.most;
    later += own.step * own.most;
  }
  return OVERLAP_NONE;
}
