// Compiles an op inside the program that calls it.
#include "opsmith/jit.hpp"
#include <chrono>
#include <cstdio>
#include <numeric>

namespace {

constexpr const char *source = R"(
opsmith.def @blur<T: float>(%x: T[%h, %w]) -> (%out: T[%h, %w])
    doc "The sum of each pixel and its neighbours in the row." {
  %out[%i, %j] = %x[%i, %j - 1] else 0 + %x[%i, %j] + %x[%i, %j + 1] else 0
})";

struct Image {
  Image(int64_t height, int64_t width) : shape{height, width}, pixels(height * width) {}
  DLTensor view() { return {pixels.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0}; }

  int64_t shape[2];
  std::vector<float> pixels;
};

double millisecondsOf(const opsmith::Op &op, Image &input, Image &output) {
  auto start = std::chrono::steady_clock::now();
  op({input.view()}, {output.view()});
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

} // namespace

int main() try {
  opsmith::Jit jit = opsmith::Jit::fromSource(source);
  opsmith::Op blur = jit["blur"];

  Image row(1, 5), blurred(1, 5);
  std::iota(row.pixels.begin(), row.pixels.end(), 1.0F);
  std::printf("the first call compiles: %.0f ms\n", millisecondsOf(blur, row, blurred));
  std::printf("blur of 1..5:");
  for (float pixel : blurred.pixels)
    std::printf(" %g", pixel);

  Image photo(2160, 3840), result(2160, 3840);
  std::printf("\nblur of 2160x3840: %.1f ms\n", millisecondsOf(blur, photo, result));
  std::printf("kernels compiled: %ld\n", jit.kernelCount());
} catch (const std::exception &error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
