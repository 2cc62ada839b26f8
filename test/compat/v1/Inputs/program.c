#include "small.h"
#include <stdio.h>

int main(void) {
  float values[3] = {1, 2, 3};
  int64_t three = 3, two = 2;
  DLTensor x = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &three, NULL, 0}, shorter = x;
  shorter.shape = &two;
  OpsmithContext context = opsmith_context();
  OpsmithShape shape;
  OpsmithValue tensor = opsmith_tensor(&x);
  const OpsmithOp *op = opsmith_find(opsmith_library_small(), "scale");
  if (op != opsmith_op_small_scale() || small_scale_infer(&x, opsmith_default(), &shape, NULL) ||
      small_scale(&x, opsmith_float(1.5), &x, &context) ||
      opsmith_call(op, &tensor, 1, &tensor, 1, NULL))
    return 1;
  OpsmithStatus status = small_scale(&x, opsmith_int(1), &shorter, &context);
  printf("%s(%s) of %d: %g %g %g, then status %d\n", op->name, op->parameters[0]->name,
         (int)shape.dims[0], values[0], values[1], values[2], status);
  return context.message[0] == 0;
}
