/* Routines for test_externs.py. Each notes how it was called. */
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

int omp_get_max_threads(void);
int omp_get_thread_num(void);

int64_t calls, queries, last_address, last_leading, thread_bits, last_team;

static void note(const void *address, int64_t leading) {
  __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
  __atomic_fetch_or(&thread_bits, INT64_C(1) << omp_get_thread_num() % 63, __ATOMIC_RELAXED);
  __atomic_store_n(&last_address, (intptr_t)address, __ATOMIC_RELAXED);
  __atomic_store_n(&last_leading, leading, __ATOMIC_RELAXED);
  __atomic_store_n(&last_team, omp_get_max_threads(), __ATOMIC_RELAXED);
}

/* y = alpha * a x, for a row-major a. It fails if x starts with a negative number. */
int multiply(int m, int n, double alpha, const double *a, int leading, const double *x, double *y) {
  note(a, leading);
  for (ptrdiff_t i = 0; i < m; ++i) {
    y[i] = 0;
    for (ptrdiff_t j = 0; j < n; ++j)
      y[i] += alpha * a[i * leading + j] * x[j];
  }
  return n && x[0] < 0 ? (int)x[0] : 0;
}

/* Adds to each of `count` neighbours its own position. */
void number(int8_t offset, int64_t count, int16_t *items) {
  note(items, 0);
  for (int64_t i = 0; i < count; ++i)
    items[i] = (int16_t)(items[i] + i + offset);
}

/* As Fortran has it. It asks for `wanted` elements, and reports what it gets. */
void inspect_(const char *text, const int64_t *wanted, float *work, const int64_t *length,
              int64_t *seen, size_t text_length) {
  if (*length == -1) {
    ++queries;
    work[0] = (float)*wanted;
    return;
  }
  note(work, 0);
  work[*length - 1] = 0;
  seen[0] = *length;
  seen[1] = (unsigned char)text[0];
  seen[2] = (int64_t)text_length;
}

void take_(int *number, int64_t *taken) { *taken = (*number)++; }

/* Returns how many threads were in it at once, as a routine with static state could not bear. */
int crowd(void) {
  static int inside;
  int count = __atomic_add_fetch(&inside, 1, __ATOMIC_SEQ_CST);
  usleep(2000);
  __atomic_sub_fetch(&inside, 1, __ATOMIC_SEQ_CST);
  return count;
}
