// The fixed cost of a call from C: binding, solving, checking and planning.
#include "std.h"
#include "test/unit/Tensors.h"
#include <array>
#include <benchmark/benchmark.h>

namespace {

template <typename Call>
void measure(benchmark::State &state, Call call) {
  OpsmithContext context = opsmith_context();
  for ([[maybe_unused]] auto iteration : state)
    if (call(&context) != OPSMITH_OK)
      return state.SkipWithError(context.message);
}

constexpr std::array<int64_t, 2> two{2, 2}, four{4, 4};

// The argument is the leading size: 0 for an empty call, and else a tiny one.

void eye(benchmark::State &state) {
  int64_t n = state.range(0);
  Floats out{n, n};
  measure(state, [&](OpsmithContext *context) { return std_eye(n, n, 0, out, context); });
}

void fill(benchmark::State &state) {
  Floats x{state.range(0), 8};
  measure(state, [&](OpsmithContext *context) { return std_fill(x, opsmith_float(1.5), context); });
}

void copy(benchmark::State &state) {
  Floats dst{state.range(0), 8}, src{state.range(0), 8};
  measure(state, [&](OpsmithContext *context) { return std_copy(dst, src, context); });
}

void im2col(benchmark::State &state) {
  Floats x{state.range(0), 1, 4, 4}, col{state.range(0), 4, 9};
  measure(state, [&](OpsmithContext *context) {
    return std_im2col(x, two.data(), nullptr, nullptr, nullptr, col, context);
  });
}

void col2im(benchmark::State &state) {
  Floats col{state.range(0), 4, 9}, x{state.range(0), 1, 4, 4};
  measure(state, [&](OpsmithContext *context) {
    return std_col2im(col, four.data(), two.data(), nullptr, nullptr, nullptr, x, context);
  });
}

BENCHMARK(eye)->Arg(0)->Arg(8);
BENCHMARK(fill)->Arg(0)->Arg(8);
BENCHMARK(copy)->Arg(0)->Arg(8);
BENCHMARK(im2col)->Arg(0)->Arg(1);
BENCHMARK(col2im)->Arg(0)->Arg(1);

} // namespace
