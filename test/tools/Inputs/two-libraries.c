#include "first.h"
#include "second_one.h"
#include <stdio.h>

int main(void) {
  float values[4] = {0};
  int64_t shape[2] = {2, 2}, length = 2;
  DLTensor matrix = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  DLTensor row = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &length, NULL, 0};
  OpsmithContext context = opsmith_context();
  if (first_eye(2, 2, 0, &matrix, &context) || second_one_int(&row, opsmith_int(7), 0, &context))
    return 1;
  printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
  matrix.dtype.code = kDLInt;
  OpsmithStatus status = first_eye(2, 2, 0, &matrix, &context);
  printf("%d %s\n", status, context.message);
  return 0;
}
