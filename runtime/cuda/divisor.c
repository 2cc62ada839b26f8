// Prepares division by multiplication, after Granlund and Montgomery.
//
// With s = ceil(log2 d), the multiplier M = floor(2^(W+s) / d) + 1 is too large by so little that
// floor(n * M / 2^(W+s)) = n / d for every n below 2^W. M has W + 1 bits, so a kernel gets M - 2^W,
// and adds n itself to the high half of the product. That sum cannot overflow if n < 2^(W-1).
#include "runtime/cuda/kernel.h"

void opsmith_rt_divisor(int64_t *words, int64_t divisor) {
  uint64_t d = divisor < 1 ? 1 : divisor;
  int shift = d == 1 ? 0 : 64 - __builtin_clzll(d - 1);
  uint64_t fraction = ((unsigned __int128)((UINT64_C(1) << shift) - d) << 64) / d;
  words[DIVISOR_VALUE] = (int64_t)d;
  words[DIVISOR_NARROW] = (int64_t)(fraction >> 32) + 1;
  words[DIVISOR_WIDE] = (int64_t)(fraction + 1);
  words[DIVISOR_SHIFT] = shift;
}

void opsmith_rt_pack_table(int64_t *table, int64_t cursors, int64_t cursor, const int64_t *pack,
                           const int64_t *strides) {
  int64_t rank = pack[PACK_COUNT] && pack[PACK_RANK] <= MOST_PACK_AXES ? pack[PACK_RANK] : 0;
  table[TABLE_RANK] = rank ? rank : 1;
  for (int64_t axis = 0; axis < table[TABLE_RANK]; ++axis) {
    int64_t *row = table + table_row(cursors, axis), dim = rank - 1 - axis;
    opsmith_rt_divisor(row, rank ? pack[PACK_DIMS + dim] : 1);
    row[DIVISOR_WORDS + cursor] = rank ? strides[dim] : 0;
  }
}
