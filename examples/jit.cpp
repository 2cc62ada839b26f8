// Compiles an op inside the program that calls it.
#include "opsmith/jit.hpp"
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

constexpr const char *source = R"(
opsmith.def @blur<T: float>(%x: T[%h, %w]) -> (%out: T[%h, %w])
    doc "The sum of each pixel and its neighbours in the row." {
  %out[%i, %j] = %x[%i, %j - 1] else 0 + %x[%i, %j] + %x[%i, %j + 1] else 0
})";

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

} // namespace

int main() try {
  opsmith::Jit jit = opsmith::Jit::fromSource(source);
  opsmith::Op blur = jit["blur"];

  // `run` allocates the result.
  Clock::time_point start = Clock::now();
  const std::vector<float> row = {1, 2, 3, 4, 5};
  opsmith::Tensor blurred = blur.run({opsmith::View(row, {1, 5})});
  std::printf("the first call compiles: %.0f ms\n", millisecondsSince(start));
  std::printf("blur of 1..5:");
  for (float pixel : blurred.elements<float>())
    std::printf(" %g", pixel);

  // A call can also write to memory that the program already has.
  size_t height = 2160, width = 3840;
  std::vector<float> photo(height * width), result(height * width);
  start = Clock::now();
  blur({opsmith::View(photo, {height, width})}, {opsmith::View(result, {height, width})});
  std::printf("\nblur of 2160x3840: %.1f ms\n", millisecondsSince(start));
  std::printf("kernels compiled: %ld\n", jit.kernelCount());
} catch (const std::exception &error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
