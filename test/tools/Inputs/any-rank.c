#include "shapes.h"
#include "sums.h"
#include <stdio.h>

int main(void) {
  float in[] = {1, 2, 3, 4}, out[3];
  int64_t square[] = {2, 2}, three[] = {3}, both[] = {1, 0}, one[] = {1}, none[] = {0};
  DLTensor x = {in, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, square, NULL, 0}, y = x;
  y.data = out;
  y.ndim = 1;
  int status = sums_sum(&x, -1, &y, NULL);
  printf("%g %g\n", out[0], out[1]);
  y.ndim = 0;
  status |= sums_sum_axes(&x, both, 2, &y, NULL);
  printf("%g\n", out[0]);
  status |= sums_amax_axes(&x, NULL, 0, &y, NULL);
  printf("%g\n", out[0]);
  x.ndim = y.ndim = 1;
  y.shape = three;
  status |= shapes_pad(&x, one, 1, none, 1, opsmith_int(9), &y, NULL);
  printf("%g %g %g\n", out[0], out[1], out[2]);
  return status;
}
