// What generated code needs to do with a pack's dimensions.
#include "runtime/core/arithmetic.h"
#include "runtime/core/tensor.h"
#include "runtime/generated.h"

int64_t opsmith_rt_pack_offset(const int64_t *pack, const int64_t *strides, int64_t flat) {
  uint64_t offset = 0;
  for (int64_t dim = pack[PACK_RANK] - 1; dim >= 0; --dim) {
    offset += wrapping_product(flat % pack[PACK_DIMS + dim], strides[dim]);
    flat /= pack[PACK_DIMS + dim];
  }
  return (int64_t)offset;
}

void opsmith_rt_dense_strides(int64_t *strides, const int64_t *pack, int64_t unit) {
  for (int64_t dim = pack[PACK_RANK] - 1; dim >= 0; --dim) {
    strides[dim] = unit;
    unit = wrapping_product(unit, pack[PACK_DIMS + dim]);
  }
}

void opsmith_rt_drop_last_dim(int64_t *copy, const int64_t *pack) {
  memcpy(copy, pack, (PACK_DIMS + pack[PACK_RANK]) * sizeof *pack);
  if (pack[PACK_RANK])
    copy[PACK_COUNT] /= pack[PACK_DIMS + --copy[PACK_RANK]];
}

int32_t opsmith_rt_count_pack(int64_t *pack) {
  pack[PACK_COUNT] = 1;
  return opsmith_rt_multiply_dims(pack + PACK_DIMS, pack[PACK_RANK], pack + PACK_COUNT);
}

static int64_t longest_dim(const int64_t *pack) {
  int64_t longest = 0;
  for (int64_t dim = 1; dim < pack[PACK_RANK]; ++dim)
    if (pack[PACK_DIMS + dim] > pack[PACK_DIMS + longest])
      longest = dim;
  return longest;
}

int64_t opsmith_rt_along_longest(const int64_t *pack, const int64_t *values) {
  return pack[PACK_RANK] ? values[longest_dim(pack)] : 1;
}

void opsmith_rt_resize_pack(int64_t *copy, const int64_t *pack, int64_t size) {
  memcpy(copy, pack, (PACK_DIMS + pack[PACK_RANK]) * sizeof *pack);
  copy[PACK_COUNT] = pack[PACK_COUNT] / opsmith_rt_along_longest(pack, pack + PACK_DIMS) * size;
  copy[PACK_DIMS + longest_dim(pack)] = size;
}

void opsmith_rt_drop_repeats(int64_t *copy, const int64_t *pack, const int64_t *const *steps,
                             int64_t count) {
  copy[PACK_RANK] = pack[PACK_RANK];
  copy[PACK_COUNT] = 1;
  for (int64_t dim = 0; dim < pack[PACK_RANK]; ++dim) {
    bool moves = false;
    for (int64_t i = 0; i < count; ++i)
      moves |= steps[i] && steps[i][dim];
    copy[PACK_DIMS + dim] = moves ? pack[PACK_DIMS + dim] : 1;
    copy[PACK_COUNT] *= copy[PACK_DIMS + dim];
  }
}
