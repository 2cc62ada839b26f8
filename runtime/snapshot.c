// Copies an input that overlaps an output. The copy has no gaps, but keeps the order and the
// directions of the strides, and a repeated element stays one element.
#include "runtime/call.h"

enum { CURSORS = 2, ROW = 1 + CURSORS };

// Gives the copy its strides, and returns its byte count, or -1 if that overflows.
static int64_t lay_out(const DLTensor *tensor, const int64_t *strides, int64_t *dense,
                       int64_t *first_offset) {
  int64_t width = tensor->dtype.bits / 8, bytes = width;
  memset(dense, 0, tensor->ndim * sizeof *dense);
  *first_offset = 0;
  for (;;) {
    int next = -1;
    for (int i = 0; i < tensor->ndim; ++i)
      if (!dense[i] && strides[i] && tensor->shape[i] > 1 &&
          (next < 0 || magnitude(strides[i]) < magnitude(strides[next])))
        next = i;
    if (next < 0)
      return bytes;
    int64_t step = bytes;
    if (__builtin_mul_overflow(bytes, tensor->shape[next], &bytes))
      return -1;
    dense[next] = (strides[next] < 0 ? -step : step) / width;
    if (strides[next] < 0)
      *first_offset += bytes - step;
  }
}

static void copy_block(char *to, const char *from, const int64_t *extents, const int64_t *rows,
                       int level, int64_t width) {
  if (level < 0) {
    memcpy(to, from, width);
    return;
  }
  const int64_t *steps = rows + (ptrdiff_t)level * ROW + 1;
  if (level == 0 && steps[0] == width && steps[1] == width) {
    memcpy(to, from, extents[0] * width);
    return;
  }
  for (int64_t i = 0; i < extents[level]; ++i)
    copy_block(to + i * steps[0], from + i * steps[1], extents, rows, level - 1, width);
}

OpsmithStatus opsmith_rt_snapshot(Call *call, int32_t parameter) {
  const DLTensor *tensor = call->tensors[parameter];
  int64_t storage[OPSMITH_MAX_RANK], dense[OPSMITH_MAX_RANK], first_offset;
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  int64_t bytes = lay_out(tensor, strides, dense, &first_offset);
  char *memory;
  OpsmithStatus status = opsmith_rt_allocate(call, bytes, &memory);
  if (status)
    return status;

  int64_t width = tensor->dtype.bits / 8;
  int64_t nest[NEST_WIDTHS + CURSORS] = {tensor->ndim, CURSORS, 0, false, width, width};
  int64_t rows[OPSMITH_MAX_RANK][ROW];
  for (int i = 0; i < tensor->ndim; ++i) {
    rows[i][0] = dense[i] ? tensor->shape[i] : 1;
    rows[i][1] = dense[i] * width;
    rows[i][2] = wrapping_product(strides[i], width);
  }
  int64_t plan[PLAN_ORIGIN + CURSORS + PLAN_ROWS * ROW], walk[WALK_OFFSETS + CURSORS + PLAN_ROWS];
  opsmith_rt_plan(plan, nest, (const int64_t *)rows);
  const char *source = (const char *)tensor->data + tensor->byte_offset;
  for (opsmith_rt_walk_begin(walk, plan, 0, 1); opsmith_rt_walk_next(walk, plan);)
    copy_block(memory + first_offset + walk[WALK_OFFSETS], source + walk[WALK_OFFSETS + 1], walk,
               plan + PLAN_ORIGIN + CURSORS, BLOCK_RANK - 1, width);

  DLTensor copy = *tensor;
  copy.data = memory;
  copy.byte_offset = first_offset;
  opsmith_rt_bind_view(call, parameter, &copy, dense);
  return OPSMITH_OK;
}
