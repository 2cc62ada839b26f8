/* Calls the standard ops, through their typed functions and through the call beneath those. */
#include <opsmith/std.h>
#include <stdio.h>

int main(void) {
  float values[9];
  int64_t shape[2] = {3, 3};
  DLTensor x = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};

  const OpsmithOp *eye = opsmith_find(opsmith_library_std(), "eye");
  OpsmithValue n = opsmith_int(3), out = opsmith_tensor(&x);
  OpsmithContext context = opsmith_context();
  OpsmithStatus status = opsmith_call(eye, &n, 1, &out, 1, &context);

  /* x[..., 1::2] = 1.5 */
  OpsmithSubscriptPart index[] = {opsmith_part_ellipsis(),
                                  opsmith_part_slice(1, OPSMITH_SLICE_NONE, 2)};
  if (status == OPSMITH_OK)
    status = std_setitem(&x, index, 2, opsmith_float(1.5), &context);

  if (status != OPSMITH_OK)
    (void)fprintf(stderr, "%s\n", context.message);
  for (int i = 0; status == OPSMITH_OK && i < 9; ++i)
    printf("%g%s", values[i], i < 8 ? " " : "\n");
  return status;
}
