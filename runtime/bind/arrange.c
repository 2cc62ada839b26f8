// Resolves a `permutation`, a `reversal` or an `axes` to a view of a tensor. Nothing is copied.
//
// For a tensor of shape (2, 3, 4), the permutation (2, 0, 1) gives a view of shape (4, 2, 3). The
// reversal (1,) gives one that starts at [0, 2, 0], and has a negative stride along dimension 1.
// The axes (0, 2) give the shape (3, 2, 4), of which the last two dimensions are the second pack.
#include "runtime/bind/arrange.h"
#include "runtime/bind/accept.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include <inttypes.h>

// The dimensions that an argument lists, counted from the front.
typedef struct Listed {
  uint64_t bits;
  int32_t count;
  int32_t dims[OPSMITH_MAX_RANK];
} Listed;

static const char *name_of_arranger(const Call *call, int32_t parameter) {
  const Binding *bindings = call->table->bindings;
  return bindings[bindings[parameter].arrangement.parameter].about.name;
}

COLD static OpsmithStatus refuse_axis(Call *call, int32_t parameter, int64_t axis) {
  const DLTensor *tensor = call->tensors[parameter];
  if (!tensor->ndim)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "'%s' must have at least 1 dimension(s) for '%s' to name one, got "
                           "shape ()",
                           NAME_OF(call, parameter), name_of_arranger(call, parameter));
  return opsmith_rt_fail(call, OPSMITH_ERROR_INDEX,
                         "'%s' must be from %d to %d, got %" PRId64 ", where '%s' has shape %s",
                         name_of_arranger(call, parameter), -tensor->ndim, tensor->ndim - 1, axis,
                         NAME_OF(call, parameter), opsmith_rt_shape_text(tensor).chars);
}

static OpsmithStatus read_list(Call *call, int32_t parameter, const OpsmithValue *value,
                               Listed *listed) {
  int32_t rank = call->tensors[parameter]->ndim;
  listed->bits = 0;
  listed->count = 0;
  if (value->kind == OPSMITH_VALUE_DEFAULT) {
    listed->bits = rank ? UINT64_MAX >> (OPSMITH_MAX_RANK - rank) : 0;
    return OPSMITH_OK;
  }
  Integers axes;
  OpsmithStatus status = opsmith_rt_accept_integers(
      call, call->table->bindings[parameter].arrangement.parameter, value, &axes);
  for (int64_t i = 0; !status && i < axes.count; ++i) {
    if (axes.items[i] < -rank || axes.items[i] >= rank)
      return refuse_axis(call, parameter, axes.items[i]);
    int32_t dim = (int32_t)(axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i]);
    if (has_bit(listed->bits, dim))
      return opsmith_rt_fail(
          call, OPSMITH_ERROR_VALUE, "'%s' = %s names dimension %d twice, where '%s' has shape %s",
          name_of_arranger(call, parameter), opsmith_rt_tuple(axes.items, axes.count).chars, dim,
          NAME_OF(call, parameter), opsmith_rt_shape_text(call->tensors[parameter]).chars);
    listed->bits |= UINT64_C(1) << dim;
    listed->dims[listed->count++] = dim;
  }
  return status;
}

static void append_dim(DLTensor *view, int64_t size, int64_t stride) {
  view->shape[view->ndim] = size;
  view->strides[view->ndim++] = stride;
}

//===--- Merging ----------------------------------------------------------===//

// Moves a dimension, and shifts those between its old and its new place.
static void move_dim(DLTensor *view, int32_t from, int32_t to) {
  int64_t size = view->shape[from], stride = view->strides[from];
  for (int32_t step = to < from ? -1 : 1; from != to; from += step) {
    view->shape[from] = view->shape[from + step];
    view->strides[from] = view->strides[from + step];
  }
  view->shape[to] = size;
  view->strides[to] = stride;
}

// Sorts the dimensions from `first` on by falling strides, and joins those that continue each
// other. So all the dimensions of a dense tensor become one, in whichever order they lie.
ASIDE static void merge_dims(DLTensor *view, int32_t first) {
  for (int32_t dim = first + 1; dim < view->ndim; ++dim) {
    int32_t place = dim;
    while (place > first && magnitude(view->strides[place - 1]) < magnitude(view->strides[dim]))
      --place;
    move_dim(view, dim, place);
  }
  int32_t end = view->ndim;
  view->ndim = first;
  for (int32_t dim = first; dim < end; ++dim) {
    int64_t size = view->shape[dim], stride = view->strides[dim], reach, product;
    if (size == 1)
      continue;
    if (view->ndim > first && !__builtin_mul_overflow(size, stride, &reach) &&
        reach == view->strides[view->ndim - 1] &&
        !__builtin_mul_overflow(size, view->shape[view->ndim - 1], &product)) {
      --view->ndim;
      size = product;
    }
    append_dim(view, size, stride);
  }
}

// Chooses which of the gathered dimensions, those from `first` on, goes last. A reduction loops
// over the last, and keeps a partial result for each index of the others. The one with the smallest
// stride stays last, so that vectors lie along it. But if a dimension before `first` has a smaller
// stride still, vectors lie along that. Then the longest goes last, which leaves the fewest partial
// results.
static void choose_last_dim(DLTensor *view, int32_t first) {
  int32_t last = view->ndim - 1, longest = last;
  bool is_densest = true;
  for (int32_t dim = 0; dim < first; ++dim)
    is_densest &=
        view->shape[dim] == 1 || magnitude(view->strides[dim]) >= magnitude(view->strides[last]);
  if (is_densest && view->strides[last])
    return;
  for (int32_t dim = first; dim < last; ++dim)
    longest = view->shape[dim] > view->shape[longest] ? dim : longest;
  move_dim(view, longest, last);
}

//===--- Views ------------------------------------------------------------===//

static void reverse(DLTensor *view, const DLTensor *tensor, const int64_t *strides, uint64_t bits) {
  for (int32_t dim = 0; dim < tensor->ndim; ++dim) {
    bool turns = has_bit(bits, dim) && tensor->shape[dim] > 1;
    if (turns)
      view->byte_offset += wrapping_product(wrapping_product(tensor->shape[dim] - 1, strides[dim]),
                                            tensor->dtype.bits / 8);
    append_dim(view, tensor->shape[dim], wrapping_product(strides[dim], turns ? -1 : 1));
  }
}

// Moves the dimensions in `bits` to the end. Returns the number of those that stay in front.
static int32_t gather(DLTensor *view, const DLTensor *tensor, const int64_t *strides,
                      uint64_t bits) {
  for (int32_t dim = 0; dim < tensor->ndim; ++dim)
    if (!has_bit(bits, dim))
      append_dim(view, tensor->shape[dim], strides[dim]);
  int32_t kept = view->ndim;
  for (; bits; bits &= bits - 1)
    append_dim(view, tensor->shape[__builtin_ctzll(bits)], strides[__builtin_ctzll(bits)]);
  return kept;
}

// Tensors that one parameter arranges are passed with one shape.
static bool is_like_first(const Call *call, int32_t parameter) {
  const DLTensor *own = call->tensors[parameter];
  const DLTensor *first = as_passed(call, call->table->bindings[parameter].arrangement.first);
  return own->ndim == first->ndim &&
         (!own->ndim || !memcmp(own->shape, first->shape, own->ndim * sizeof *own->shape));
}

COLD static OpsmithStatus refuse_unlike(Call *call, int32_t parameter) {
  const DLTensor *first = as_passed(call, call->table->bindings[parameter].arrangement.first);
  return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE, "'%s' must have shape %s, got %s",
                         NAME_OF(call, parameter), opsmith_rt_shape_text(first).chars,
                         opsmith_rt_shape_text(call->tensors[parameter]).chars);
}

ASIDE __attribute__((flatten)) OpsmithStatus opsmith_rt_arrange(Call *call, int32_t parameter,
                                                                const OpsmithValue *listed) {
  const Binding *binding = &call->table->bindings[parameter];
  const DLTensor *tensor = call->tensors[parameter];
  int32_t kind = binding->arrangement.kind;
  if (binding->arrangement.first != parameter && !is_like_first(call, parameter))
    return refuse_unlike(call, parameter);
  // The last dimension alone is gathered already, and a small call is quicker without a view.
  if (kind >= ARRANGE_AXES && listed->kind == OPSMITH_VALUE_INT && tensor->ndim &&
      (listed->as.int64 == -1 || listed->as.int64 == tensor->ndim - 1)) {
    call->frame[binding->packs[0].slot + PACK_RANK] = tensor->ndim - 1;
    return OPSMITH_OK;
  }
  if (has_negative_size(tensor))
    return opsmith_rt_negative_size(call, parameter, tensor);
  Listed list;
  OpsmithStatus status = read_list(call, parameter, listed, &list);
  if (status)
    return status;
  if (kind == ARRANGE_PERMUTATION && list.count != tensor->ndim)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                           "'%s' must list all %d dimension(s), got %d, where '%s' has shape %s",
                           name_of_arranger(call, parameter), tensor->ndim, list.count,
                           NAME_OF(call, parameter), opsmith_rt_shape_text(tensor).chars);

  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  Arranged *arranged = &call->arranged[binding->arrangement.number];
  DLTensor *view = &arranged->view;
  arranged->passed = tensor;
  *view = *tensor;
  view->ndim = 0;
  view->shape = arranged->shape;
  view->strides = arranged->strides;
  call->tensors[parameter] = view;
  if (kind == ARRANGE_PERMUTATION) {
    for (int32_t i = 0; i < list.count; ++i)
      append_dim(view, tensor->shape[list.dims[i]], strides[list.dims[i]]);
  } else if (kind == ARRANGE_REVERSAL) {
    reverse(view, tensor, strides, list.bits);
  } else {
    int32_t kept = gather(view, tensor, strides, list.bits);
    call->frame[binding->packs[0].slot + PACK_RANK] = kept;
    if (kind == ARRANGE_MERGED_AXES && view->ndim > kept + 1)
      merge_dims(view, kept);
    if (kind == ARRANGE_MERGED_AXES && view->ndim > kept + 1)
      choose_last_dim(view, kept);
  }
  return OPSMITH_OK;
}
