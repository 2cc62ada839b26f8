// A call's outputs in the order of their addresses, and the test that no two of them overlap.
#ifndef OPSMITH_RUNTIME_MEMORY_OUTPUTS_H
#define OPSMITH_RUNTIME_MEMORY_OUTPUTS_H

#include "runtime/core/call.h"
#include "runtime/core/tensor.h"
#include "runtime/memory/overlap.h"

// A tensor, or one item of a list.
typedef struct Operand {
  Span span;
  Span key;        // what it is sorted by: its span, or the remainders of that modulo a period
  uintptr_t reach; // the highest end, of this output and those before it
  const DLTensor *tensor;
  int64_t item;
  int32_t parameter;
} Operand;

typedef struct Outputs {
  Call *call;
  Operand *sorted; // those that are not empty, by their lowest byte
  int64_t count;
} Outputs;

static inline Operand operand_at(const Call *call, int32_t parameter, int64_t item) {
  Operand operand = {
      .tensor = &items_of(call, parameter)[item], .item = item, .parameter = parameter};
  (void)opsmith_rt_span(operand.tensor, &operand.span);
  operand.key = operand.span;
  return operand;
}

static inline Overlap overlap_of(const Operand *a, const Operand *b, int64_t *tries) {
  return a->span.begin < b->span.end && b->span.begin < a->span.end
             ? opsmith_rt_overlap(a->tensor, b->tensor, b->span.end - 1 - a->span.begin, tries)
             : OVERLAP_NONE;
}

// Fills in `outputs`, and refuses the call unless it can show that no two share a byte.
OpsmithStatus opsmith_rt_check_outputs(Call *call, Outputs *outputs);

#endif // OPSMITH_RUNTIME_MEMORY_OUTPUTS_H
