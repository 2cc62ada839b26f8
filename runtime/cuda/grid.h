// Lays a plan out over a GPU's threads. It is arithmetic alone, and calls no driver.
#ifndef OPSMITH_RUNTIME_CUDA_GRID_H
#define OPSMITH_RUNTIME_CUDA_GRID_H

#include "runtime/cuda/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Grid {
  int32_t form;
  int64_t blocks;
  // The rows of the plan that do not fit in the kernel's table. Each point of them is a launch.
  int64_t outer_rank;
  const int64_t *outer_rows[PLAN_ROWS];
} Grid;

// Fills in the grid at the start of `words`, whose starts are those of the nest. The plan has
// elements, and no offset or index of the call exceeds `reach` in magnitude.
void opsmith_rt_lay_out_grid(Grid *grid, int64_t *words, const int64_t *kernel, const int64_t *plan,
                             uint64_t reach, int64_t most_blocks);

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_RUNTIME_CUDA_GRID_H
