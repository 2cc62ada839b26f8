// Calls an op that was compiled ahead of time. The program needs neither Python nor the JIT.
#include "filters.h"
#include <cstdio>
#include <opsmith/op.hpp>
#include <vector>

int main() try {
  opsmith::Op smooth(opsmith_op_filters_smooth());
  const std::vector<float> samples = {1, 2, 6, 4, 8, 0, 3, 0, 9, 0};
  opsmith::Tensor smoothed = smooth.run({opsmith::View(samples, {2, 5})});

  std::printf("%ld rows of %ld:", smoothed.shape()[0], smoothed.shape()[1]);
  for (float mean : smoothed.elements<float>())
    std::printf(" %g", mean);
  std::printf("\n");
} catch (const opsmith::Error &error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
