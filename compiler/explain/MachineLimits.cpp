#include "compiler/explain/MachineLimits.h"
#include "compiler/explain/Call.h"
#include "compiler/explain/Stopwatch.h"
#include "compiler/jit/Array.h"
#include "llvm/Support/Threading.h"

using namespace llvm;

namespace opsmith::explaining {

/// The six chains of `multiply_add` do not wait for each other. Each runs two vectors or more at
/// once, which keeps two units with a latency of four or five cycles busy.
constexpr StringLiteral source = R"(
opsmith.def @read(%x: i32[%m, %n]) -> (%out: i32[%m]) { %out[%i] = sum(%x[%i, %j] for %j < %n) }
opsmith.def @write(%x: inout i32[%m, %n]) { %x[%i, %j] = 1 }
opsmith.def @move(%x: i32[%m, %n]) -> (%out: i32[%m, %n]) { %out[%i, %j] = %x[%i, %j] }
opsmith.def @update(%x: inout i32[%m, %n]) { %x[%i, %j] = %x[%i, %j] + 1 }
opsmith.def @multiply_add<T: float>(%x: inout T[%m, %n], %rounds: index) {
  for (%i < %m, %j < %n) {
    %v = %x[%i, %j]
    %a, %b, %c, %d, %e, %f = %v + 1, %v + 2, %v + 3, %v + 4, %v + 5, %v + 6
    loop (%round < %rounds) {
      %a, %b, %c = %a * %v + %a, %b * %v + %b, %c * %v + %c
      %d, %e, %f = %d * %v + %d, %e * %v + %e, %f * %v + %f
    }
    %x[%i, %j] = %v * (%a + %b + %c + %d + %e + %f)
  }
})";
constexpr double flopsInRound = 12;

/// No cache is as large, so more bytes only take proportionally longer.
constexpr double mostBytes = 1 << 30;
constexpr double rowBytes = 16 << 10;

/// A matrix of zeros of about that many bytes.
static Expected<Array> makeZeros(double bytes, DType dtype) {
  auto rows = static_cast<int64_t>(std::ceil(bytes / rowBytes));
  int64_t columns =
      rows ? static_cast<int64_t>(bytes) / rows * 8 / dtype_info[dtype].dlpack.bits : 0;
  Expected<Array> matrix = Array::create(dtype, {rows, columns});
  if (matrix)
    fill(matrix->getMemory(), 0);
  return matrix;
}

Error MachineLimits::start(StringRef cpu) {
  if (Error error = engine.getProgram().addSource(source, "<limits>"))
    return error;
  return engine.start({.cpu = cpu});
}

Error MachineLimits::call(const char *name, ArrayRef<OpsmithValue> arguments,
                          ArrayRef<OpsmithValue> results) {
  CallSite site{opsmith_find(engine.getLibrary(), name), arguments, results};
  site.context.threads = threads;
  return site.run();
}

Expected<double> MachineLimits::timeStreams(Streams streams) {
  double all = streams.read + streams.written + streams.updated;
  if (all == 0)
    return 0;
  double scale = std::min(1.0, mostBytes / all), moved = std::min(streams.read, streams.written);
  enum : uint8_t { From, To, Read, Written, Updated };
  std::vector<Array> matrices;
  for (double bytes :
       {moved, moved, streams.read - moved, streams.written - moved, streams.updated})
    if (Error error = makeZeros(bytes * scale, DTYPE_I32).moveInto(matrices.emplace_back()))
      return error;
  Expected<Array> sums = Array::create(DTYPE_I32, matrices[Read].getShape().front());
  if (!sums)
    return sums.takeError();
  auto stream = [&](const char *op, int matrix, ArrayRef<OpsmithValue> results = {}) {
    return matrices[matrix].getMemory().empty() ? Error::success()
                                                : call(op, matrices[matrix].getValue(), results);
  };
  Expected<Times> times = timeRepeatedly([&] {
    Error reads = joinErrors(stream("move", From, matrices[To].getValue()),
                             stream("read", Read, sums->getValue()));
    return joinErrors(std::move(reads),
                      joinErrors(stream("write", Written), stream("update", Updated)));
  });
  return times ? Expected<double>(times->best / scale) : times.takeError();
}

Expected<double> MachineLimits::timeArithmetic(const Operations &operations) {
  constexpr int64_t rounds = 1024;
  double seconds = 0;
  for (auto [dtype, flops] :
       {std::pair(DTYPE_F32, operations.singles), {DTYPE_F64, operations.doubles}}) {
    if (flops == 0)
      continue;
    Expected<Array> zeros =
        makeZeros(4 * rowBytes * hardware_concurrency().compute_thread_count(), dtype);
    if (!zeros)
      return zeros.takeError();
    Expected<Times> times = timeRepeatedly(
        [&] { return call("multiply_add", {zeros->getValue(), opsmith_int(rounds)}, {}); });
    if (!times)
      return times.takeError();
    int64_t iterations = rounds * zeros->getShape()[0] * zeros->getShape()[1];
    seconds += flops * times->best / (flopsInRound * static_cast<double>(iterations));
  }
  return seconds;
}

} // namespace opsmith::explaining
