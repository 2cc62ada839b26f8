/* Compiles examples/tutorial.mlir inside this program, and calls its `tril`. */
#include <opsmith/jit.h>
#include <stdio.h>

int main(void) {
  int32_t values[4] = {1, 2, 3, 4};
  int64_t shape[2] = {2, 2};
  DLTensor matrix = {values, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, NULL, 0};
  OpsmithValue x = opsmith_tensor(&matrix);

  OpsmithJit *jit;
  OpsmithStatus status = opsmith_jit_from_file("examples/tutorial.mlir", NULL, &jit);
  if (status == OPSMITH_OK)
    status = opsmith_call(opsmith_find(opsmith_jit_library(jit), "tril"), &x, 1, &x, 1, NULL);
  else
    (void)fprintf(stderr, "%s\n", opsmith_jit_error(jit));
  opsmith_jit_destroy(jit);

  printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
  return status;
}
