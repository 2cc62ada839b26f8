// The checks on a call's memory, made once it is known to have work.
//
// The result must be as if every input were read before any output is written. Whether two strided
// views share an element is hard in general, so an input whose span of bytes meets an output's is
// copied. The exception is the very same view, read only at the element being written. Outputs
// cannot be copied: they are refused when a cheap proof shows that they overlap.
#include "runtime/call.h"

typedef struct Span {
  uintptr_t begin, end; // equal if the tensor is empty
  uint64_t bytes;       // in its elements, at most UINT64_MAX
} Span;

static char *first_element(const DLTensor *tensor) {
  return (char *)tensor->data + tensor->byte_offset;
}

static uint64_t gcd(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// Whether some steps along one dimension reach the same element as some steps along another.
static bool two_dims_meet(const DLTensor *tensor, const int64_t *strides) {
  for (int i = 0; i < tensor->ndim; ++i) {
    if (tensor->shape[i] == 1)
      continue;
    uint64_t a = magnitude(strides[i]), steps = tensor->shape[i] - 1;
    if (a == 0)
      return true;
    for (int j = 0; j < i; ++j) {
      uint64_t b = magnitude(strides[j]), other_steps = tensor->shape[j] - 1;
      if (a * steps < b || b * other_steps < a)
        continue;
      uint64_t common = gcd(a, b);
      if (b / common <= steps && a / common <= other_steps)
        return true;
    }
  }
  return false;
}

static OpsmithStatus measure(Call *call, int32_t parameter, bool is_output, Span *span) {
  const DLTensor *tensor = call->tensors[parameter];
  int64_t storage[OPSMITH_MAX_RANK];
  const int64_t *strides = opsmith_rt_strides(tensor, storage);
  int64_t width = tensor->dtype.bits / 8, low = 0, high = width;
  uint64_t bytes = width;
  bool overflow = false, row_major = true;
  for (int i = tensor->ndim - 1; i >= 0; --i) {
    if (tensor->shape[i] == 0) {
      *span = (Span){0, 0, 0};
      return OPSMITH_OK;
    }
    int64_t reach;
    overflow |= __builtin_mul_overflow(strides[i], tensor->shape[i] - 1, &reach);
    overflow |= __builtin_mul_overflow(reach, width, &reach);
    overflow |= __builtin_add_overflow(reach < 0 ? low : high, reach, reach < 0 ? &low : &high);
    row_major &= (uint64_t)strides[i] * width == bytes;
    if (__builtin_mul_overflow(bytes, tensor->shape[i], &bytes))
      bytes = UINT64_MAX;
  }
  const char *name = name_of(call, parameter);
  if (!tensor->data)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE, "'%s' has shape %s, but its data is NULL",
                           name, opsmith_rt_tuple(tensor->shape, tensor->ndim).chars);
  uintptr_t first = (uintptr_t)first_element(tensor);
  *span = (Span){first + low, first + high, bytes};
  int64_t length;
  overflow |= __builtin_sub_overflow(high, low, &length) || span->begin >= span->end;
  if (!overflow &&
      (!is_output || row_major || (bytes <= (uint64_t)length && !two_dims_meet(tensor, strides))))
    return OPSMITH_OK;
  return opsmith_rt_fail(call, overflow ? OPSMITH_ERROR_OVERFLOW : OPSMITH_ERROR_OVERLAP,
                         "'%s' %s: its shape is %s, and its strides are %s", name,
                         overflow ? "overflows the address space"
                                  : "is written, but overlaps itself",
                         opsmith_rt_tuple(tensor->shape, tensor->ndim).chars,
                         opsmith_rt_tuple(strides, tensor->ndim).chars);
}

static bool is_same_view(const DLTensor *a, const DLTensor *b) {
  if (first_element(a) != first_element(b) || a->ndim != b->ndim || a->dtype.bits != b->dtype.bits)
    return false;
  int64_t storage[2][OPSMITH_MAX_RANK];
  const int64_t *a_strides = opsmith_rt_strides(a, storage[0]);
  const int64_t *b_strides = opsmith_rt_strides(b, storage[1]);
  for (int i = 0; i < a->ndim; ++i)
    if (a->shape[i] != b->shape[i] || (a->shape[i] > 1 && a_strides[i] != b_strides[i]))
      return false;
  return true;
}

static bool spans_meet(Span a, Span b) { return a.begin < b.end && b.begin < a.end; }

// The ends of a span are bytes of elements, and so is all of a span that has no gaps.
static bool holds(Span span, uintptr_t byte) {
  if (span.bytes == span.end - span.begin)
    return span.begin <= byte && byte < span.end;
  return byte == span.begin || byte == span.end - 1;
}

static bool surely_overlap(const Call *call, const Span *spans, int32_t a, int32_t b) {
  return first_element(call->tensors[a]) == first_element(call->tensors[b]) ||
         holds(spans[a], spans[b].begin) || holds(spans[a], spans[b].end - 1) ||
         holds(spans[b], spans[a].begin) || holds(spans[b], spans[a].end - 1);
}

static OpsmithStatus separate(Call *call, const Span *spans, int32_t tensor, uint64_t outputs) {
  bool is_output = outputs >> tensor & 1;
  for (; outputs; outputs &= outputs - 1) {
    int32_t output = __builtin_ctzll(outputs);
    if (output == tensor || !spans_meet(spans[tensor], spans[output]))
      continue;
    if (is_output) {
      if (surely_overlap(call, spans, tensor, output))
        return opsmith_rt_fail(call, OPSMITH_ERROR_OVERLAP, "the outputs '%s' and '%s' overlap",
                               name_of(call, tensor), name_of(call, output));
    } else if (!(call->table->bindings[tensor].may_alias >> output & 1) ||
               !is_same_view(call->tensors[tensor], call->tensors[output])) {
      return opsmith_rt_snapshot(call, tensor);
    }
  }
  return OPSMITH_OK;
}

int32_t opsmith_rt_prepare(int64_t *frame) {
  Call *call = call_of(frame);
  Span spans[MAX_PARAMETERS];
  uint64_t tensors = 0, outputs = 0;
  OpsmithStatus status = OPSMITH_OK;
  for (int32_t i = 0; !status && i < call->op->parameter_count + call->op->result_count; ++i) {
    const OpsmithParameter *about = &call->table->bindings[i].about;
    if (about->kind != OPSMITH_PARAMETER_TENSOR)
      continue;
    bool is_output = i >= call->op->parameter_count || about->flags & OPSMITH_PARAMETER_MUTATED;
    tensors |= UINT64_C(1) << i;
    outputs |= (uint64_t)is_output << i;
    status = measure(call, i, is_output, &spans[i]);
  }
  for (; !status && tensors; tensors &= tensors - 1)
    status = separate(call, spans, __builtin_ctzll(tensors), outputs);
  return status || !call->scratch_bytes ? status : opsmith_rt_allocate_scratch(call);
}
