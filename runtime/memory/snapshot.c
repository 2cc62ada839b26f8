// Copies an input that overlaps an output, and copies it back if the call fails. On the CPU the
// copy has no gaps, but keeps the order and the directions of the strides, and a repeated element
// stays one element. On a GPU it is of the whole span, so that it needs no kernel.
#include "runtime/memory/snapshot.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/memory.h"
#include "runtime/generated.h"
#include "runtime/memory/scratch.h"

enum { CURSORS = 2, ROW = 1 + CURSORS };
// Each copy starts on a multiple of this, or on a GPU as far past one as its original does.
enum { COPY_ALIGNMENT = 16 };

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

// The two have one shape, and repeat an element along the same dimensions.
static void copy_elements(const DLTensor *to, const DLTensor *from) {
  int64_t storage[2][OPSMITH_MAX_RANK];
  const int64_t *to_strides = opsmith_rt_strides(to, storage[0]);
  const int64_t *from_strides = opsmith_rt_strides(from, storage[1]);
  int64_t width = from->dtype.bits / 8;
  int64_t nest[NEST_WIDTHS + CURSORS] = {
      [NEST_AXES] = from->ndim, [NEST_CURSORS] = CURSORS, [NEST_WIDTHS] = width, width};
  int64_t rows[OPSMITH_MAX_RANK][ROW];
  for (int i = 0; i < from->ndim; ++i) {
    rows[i][0] = to_strides[i] ? from->shape[i] : 1;
    rows[i][1] = wrapping_product(to_strides[i], width);
    rows[i][2] = wrapping_product(from_strides[i], width);
  }
  int64_t plan[PLAN_ORIGIN + CURSORS + PLAN_ROWS * ROW], walk[WALK_OFFSETS + CURSORS + PLAN_ROWS];
  opsmith_rt_plan(plan, nest, (const int64_t *)rows);
  for (opsmith_rt_walk_begin(walk, plan, 0, 1); opsmith_rt_walk_next(walk, plan);)
    copy_block(first_element(to) + walk[WALK_OFFSETS], first_element(from) + walk[WALK_OFFSETS + 1],
               walk, plan + PLAN_ORIGIN + CURSORS, BLOCK_RANK - 1, width);
}

// Sets the copy's strides and its offset in its memory. Returns the size of that, or -1.
static int64_t describe_copy(const Call *call, const DLTensor *tensor, DLTensor *copy) {
  int64_t storage[OPSMITH_MAX_RANK], first_offset, bytes;
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  if (call->gpu) {
    Span span;
    (void)opsmith_rt_span(tensor, &span);
    uintptr_t origin = span.begin & -(uintptr_t)COPY_ALIGNMENT;
    for (int i = 0; i < tensor->ndim; ++i)
      copy->strides[i] = strides[i];
    first_offset = (int64_t)((uintptr_t)first_element(tensor) - origin);
    bytes = (int64_t)(span.end - origin);
  } else {
    bytes = lay_out(tensor, strides, copy->strides, &first_offset);
  }
  copy->byte_offset = first_offset;
  return bytes < 0 || bytes > INT64_MAX - COPY_ALIGNMENT
             ? -1
             : (bytes + COPY_ALIGNMENT - 1) & -COPY_ALIGNMENT;
}

// One of the two is a copy that `describe_copy` has laid out for the other.
static OpsmithStatus copy_tensor(const Call *call, const DLTensor *to, const DLTensor *from) {
  if (!call->gpu) {
    copy_elements(to, from);
    return OPSMITH_OK;
  }
  Span target, source;
  (void)opsmith_rt_span(to, &target);
  (void)opsmith_rt_span(from, &source);
  return opsmith_rt_device_copy(call, (void *)target.begin, (const void *)source.begin,
                                source.end - source.begin);
}

OpsmithStatus opsmith_rt_snapshot(Call *call, int32_t parameter, ItemChooser is_chosen,
                                  const void *state) {
  const DLTensor *items = items_of(call, parameter);
  int64_t count = count_of(call, parameter), dims = 0, bytes = 0;
  for (int64_t i = 0; i < count && bytes >= 0; ++i) {
    if (!is_chosen(state, parameter, i))
      continue;
    int64_t strides[OPSMITH_MAX_RANK];
    int64_t own = describe_copy(call, &items[i], &(DLTensor){.strides = strides});
    if (own < 0 || __builtin_add_overflow(bytes, own, &bytes))
      bytes = -1;
    dims += items[i].ndim;
  }
  if (!bytes)
    return OPSMITH_OK;

  char *memory;
  DLTensor *copies;
  OpsmithStatus status = opsmith_rt_allocate(call, bytes, call->gpu, (void *)&memory);
  if (!status)
    status = opsmith_rt_allocate_records(
        call, count * (int64_t)sizeof *copies + dims * (int64_t)sizeof(int64_t), (void *)&copies);
  if (status)
    return status;
  int64_t *strides = (int64_t *)(copies + count);
  for (int64_t i = 0; !status && i < count; ++i) {
    copies[i] = items[i];
    if (!is_chosen(state, parameter, i))
      continue;
    copies[i].data = memory;
    copies[i].strides = strides;
    memory += describe_copy(call, &items[i], &copies[i]);
    strides += items[i].ndim;
    status = copy_tensor(call, &copies[i], &items[i]);
  }
  call->copied |= UINT64_C(1) << parameter;
  call->originals[parameter] = items;
  call->tensors[parameter] = call->items[parameter] = copies;
  if (!has_bit(call->table->lists, parameter))
    opsmith_rt_bind_view(call->frame, &call->table->bindings[parameter], copies, copies->strides);
  return status;
}

void opsmith_rt_restore_inputs(Call *call) {
  for (uint64_t left = call->copied; left; left &= left - 1) {
    int32_t parameter = __builtin_ctzll(left);
    const DLTensor *originals = call->originals[parameter], *copies = call->items[parameter];
    for (int64_t i = 0; i < count_of(call, parameter); ++i)
      if (copies[i].data != originals[i].data)
        (void)copy_tensor(call, &originals[i], &copies[i]);
  }
}
