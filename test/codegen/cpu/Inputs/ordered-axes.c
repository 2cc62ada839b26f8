// Compares the ops of ordered-axes.mlir, whose reads of z have become reads of y, with plain loops.
#include "ordered.h"
#include <stdio.h>
#include <string.h>

enum { LENGTH = 4200 };
static float x[LENGTH], y[LENGTH], z[LENGTH], expected[LENGTH];

enum Kind { SHIFTED, GUARDED, FALLING, UNIFORM, GATHERED, ROWS, REREAD, KINDS };

static OpsmithStatus call(enum Kind kind, int64_t n, int64_t a, int64_t b) {
  static __typeof__(ordered_shifted) *const ops[KINDS] = {
      ordered_shifted,  ordered_guarded, ordered_falling, ordered_uniform,
      ordered_gathered, ordered_rows,    ordered_reread};
  int64_t length = LENGTH;
  DLTensor ys = {y, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &length, NULL, 0}, zs = ys, xs = ys;
  zs.data = z;
  xs.data = x;
  xs.shape = &n;
  return ops[kind](&ys, &zs, &xs, a, b, NULL);
}

static void run_in_order(enum Kind kind, int64_t n, int64_t a, int64_t b) {
  for (int64_t i = 0; i < (kind == ROWS ? 3 * n : n); ++i) {
    int64_t from = b + (kind == GUARDED    ? 2 * i
                        : kind == FALLING  ? n - i
                        : kind == UNIFORM  ? 0
                        : kind == GATHERED ? i / 2
                                           : i);
    float sum = x[i % n] + (from >= 0 && from < LENGTH ? expected[from] : 1);
    if (i + a >= 0)
      expected[i + a] = kind == REREAD ? sum / 2 : sum;
  }
}

static int is_wrong(enum Kind kind, int64_t n, int64_t a, int64_t b) {
  for (int i = 0; i < LENGTH; ++i) {
    x[i] = i % 5 + 1;
    y[i] = expected[i] = i % 7;
  }
  run_in_order(kind, n, a, b);
  if (!call(kind, n, a, b) && !memcmp(y, expected, sizeof y))
    return 0;
  printf("op %d is wrong for n = %d, a = %d, b = %d\n", kind, (int)n, (int)a, (int)b);
  return 1;
}

int main(void) {
  for (int i = 0; i < LENGTH; ++i)
    x[i] = 1;
  call(SHIFTED, 1000, 1, 0);
  printf("the sum of 1000 ones is %g\n", y[1000]);

  // The accesses meet at once, within a vector, in the last vector alone, or never.
  int wrong = 0;
  const int64_t lengths[] = {5, 67, 128, 1000};
  for (enum Kind kind = 0; kind < KINDS; ++kind)
    for (int length = 0; length < 4; ++length) {
      int64_t n = lengths[length], starts[] = {0, 1, 3, 17, n - 1, n, n + 1, -9};
      int count = kind == GUARDED ? 8 : 7;
      for (int a = 0; a < count; ++a)
        for (int b = 0; b < count; ++b)
          wrong += is_wrong(kind, n, starts[a], starts[b]);
    }
  printf("%d calls are wrong\n", wrong);
  return 0;
}
