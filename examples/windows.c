/* Calls a library that was compiled ahead of time. CMakeLists.txt builds both. */
#include "windows.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int64_t element_count(const DLTensor *tensor) {
  int64_t count = 1;
  for (int i = 0; i < tensor->ndim; ++i)
    count *= tensor->shape[i];
  return count;
}

/* A row-major f32 tensor. */
static DLTensor allocate(int rank, int64_t *shape) {
  DLTensor tensor = {NULL, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, shape, NULL, 0};
  tensor.data = calloc(element_count(&tensor), sizeof(float));
  if (!tensor.data) {
    perror("calloc");
    exit(1);
  }
  return tensor;
}

static void check(OpsmithStatus status, const OpsmithContext *context) {
  if (status != OPSMITH_OK) {
    (void)fprintf(stderr, "%s\n", context->message);
    exit(1);
  }
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void show_small_image(OpsmithContext *context) {
  const int64_t kernel[2] = {2, 2};
  int64_t shape[3] = {1, 3, 3};
  DLTensor image = allocate(3, shape);
  for (int i = 0; i < 9; ++i)
    ((float *)image.data)[i] = (float)(i + 1);

  /* The caller owns the result, so ask for its shape first. NULL takes a default. */
  OpsmithShape result;
  check(windows_im2col_infer(&image, kernel, NULL, NULL, NULL, &result, context), context);
  DLTensor columns = allocate(result.rank, result.dims);
  check(windows_im2col(&image, kernel, NULL, NULL, NULL, &columns, context), context);
  printf("im2col of 1..9 as a 3x3 image, with a 2x2 kernel:\n");
  for (int i = 0; i < element_count(&columns); ++i)
    printf("%3g%s", ((float *)columns.data)[i], (i + 1) % result.dims[1] ? "" : "\n");

  const int64_t too_large[2] = {4, 4};
  OpsmithStatus status = windows_im2col(&image, too_large, NULL, NULL, NULL, &columns, context);
  printf("a 4x4 kernel gives status %d: %s\n", status, context->message);
  free(image.data);
  free(columns.data);
}

static void time_large_batch(OpsmithContext *context) {
  const int64_t kernel[2] = {3, 3}, padding[2] = {1, 1};
  int64_t shape[4] = {16, 64, 56, 56};
  DLTensor images = allocate(4, shape);
  OpsmithShape result;
  check(windows_im2col_infer(&images, kernel, NULL, padding, NULL, &result, context), context);
  DLTensor columns = allocate(result.rank, result.dims);

  double best = 1e9;
  for (int round = 0; round < 10; ++round) {
    double start = seconds();
    check(windows_im2col(&images, kernel, NULL, padding, NULL, &columns, context), context);
    double taken = seconds() - start;
    best = taken < best ? taken : best;
  }
  double bytes = (double)element_count(&columns) * sizeof(float);
  printf("im2col of 16x64x56x56 with a 3x3 kernel: %.1f ms, writing %.1f GB/s\n", best * 1e3,
         bytes / best * 1e-9);
  free(images.data);
  free(columns.data);
}

int main(void) {
  OpsmithContext context = opsmith_context();
  show_small_image(&context);
  time_large_batch(&context);
  return 0;
}
