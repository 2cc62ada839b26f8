// Small integer helpers.
#ifndef OPSMITH_RUNTIME_CORE_ARITHMETIC_H
#define OPSMITH_RUNTIME_CORE_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>

static inline bool has_bit(uint64_t bits, int64_t number) { return bits >> number & 1; }

static inline int64_t wrapping_product(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline uint64_t magnitude(int64_t step) {
  return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

enum { LINE_BYTES = 64 };

static inline int64_t least_of(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t greatest_of(int64_t a, int64_t b) { return a > b ? a : b; }

// `count` must be positive.
static inline int64_t divide_up(int64_t count, int64_t size) { return (count - 1) / size + 1; }

#endif // OPSMITH_RUNTIME_CORE_ARITHMETIC_H
