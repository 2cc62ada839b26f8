#include "compiler/explain/Stopwatch.h"
#include "llvm/ADT/STLExtras.h"
#include <chrono>

using namespace llvm;

namespace opsmith::explaining {

constexpr double budget = 0.2;
/// Reading the clock takes about 25 ns, which is a thousandth of this.
constexpr double shortestBatch = 25e-6;
constexpr size_t fewestBatches = 3;

static double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Expected<Times> timeRepeatedly(function_ref<Error()> run, function_ref<void()> reset) {
  std::vector<double> samples;
  int64_t calls = 1;
  for (double end = 0; samples.size() < fewestBatches || now() < end;) {
    double start = now();
    Error error = Error::success();
    for (int64_t call = 0; !error && call < calls; ++call)
      error = run();
    double seconds = now() - start;
    if (reset)
      reset();
    if (error)
      return error;
    if (end == 0)
      end = now() + budget;
    else if (seconds < shortestBatch && !reset)
      calls *= 2;
    else
      samples.push_back(seconds / static_cast<double>(calls));
  }
  sort(samples);
  return Times{samples.front(), samples[samples.size() / 2]};
}

} // namespace opsmith::explaining
