#include "compiler/explain/Bench.h"
#include "compiler/explain/MachineLimits.h"
#include "compiler/explain/Stopwatch.h"
#include "compiler/explain/Tracer.h"
#include "compiler/explain/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {

static bool callsRoutine(const Trace &trace) {
  return any_of(trace.roots, [](const Root &root) { return root.isRoutine && root.ran(); });
}

/// What any kernel would have to move: each element that the call uses of its own tensors, once.
static Streams countStreams(const Trace &trace) {
  Traffic reads, writes;
  for (const Root &root : trace.roots)
    for (Traffic *all : {&reads, &writes})
      for (const auto &[name, bytes] :
           root.ran() ? trace.countTraffic(root, all == &writes) : Traffic())
        (*all)[name] += bytes;
  bool hasRoutine = callsRoutine(trace);
  Streams streams;
  for (const Operand &operand : trace.operands) {
    double read = operand.isResult ? 0 : std::min(reads[operand.name], operand.bytes);
    double written = std::min(writes[operand.name], operand.bytes);
    if (hasRoutine)
      (operand.isResult ? written : read) = operand.bytes;
    double updated = std::min(read, written);
    streams.read += read - updated;
    streams.written += written - updated;
    streams.updated += updated;
  }
  return streams;
}

Expected<Measurement> measure(CallSite call) {
  Expected<Engine &> engine = Engine::ofOp(call.op);
  if (!engine)
    return engine.takeError();
  Tracer tracer(*engine, call);
  if (Error error = tracer.tracePaths())
    return error;
  const Trace &trace = tracer.getTrace();
  if (trace.isOnGpu)
    return make_error<CallError>(OPSMITH_ERROR_DEVICE,
                                 trace.op +
                                     ": the tensors are on a GPU, and 'bench' times a CPU alone");
  Streams streams = countStreams(trace);
  Operations operations;
  for (const Root &root : trace.roots)
    operations.add(root.countOperations());
  Measurement result{.call = describeCall(trace),
                     .target = trace.target,
                     .threads = trace.threadLimit,
                     .bytesRead = streams.read + streams.updated,
                     .bytesWritten = streams.written + streams.updated,
                     .flops = operations.getFlops(),
                     .integerOperations = operations.integers,
                     .callsRoutine = callsRoutine(trace)};
  auto restore = [&] { tracer.getSaved().restore(); };
  Expected<Times> times =
      timeRepeatedly([&] { return call.run(); },
                     tracer.getSaved().empty() ? nullptr : function_ref<void()>(restore));
  if (!times)
    return times.takeError();
  result.seconds = times->best;
  result.medianSeconds = times->median;
  MachineLimits limits(call.context.threads);
  if (Error error = limits.start(trace.target))
    return error;
  if (Error error = limits.timeStreams(streams).moveInto(result.memorySeconds))
    return error;
  if (Error error = limits.timeArithmetic(operations).moveInto(result.arithmeticSeconds))
    return error;
  // A call that beats a measured limit has shown that the machine is at least that fast.
  result.memorySeconds = std::min(result.memorySeconds, result.seconds);
  result.arithmeticSeconds = std::min(result.arithmeticSeconds, result.seconds);
  return result;
}

static StringRef nameLimit(const Measurement &measured) {
  return measured.memorySeconds >= measured.arithmeticSeconds ? "memory" : "arithmetic";
}

std::string describe(const Measurement &measured) {
  auto rates = [&](double amount, double limit, StringRef unit) -> std::string {
    if (limit >= measured.seconds)
      return "at " + quantity(amount / limit, unit) + ", which no plain loop beats on this machine";
    return formatv("at {0}. This machine's limit is {1}, or {2}",
                   quantity(amount / measured.seconds, unit), quantity(amount / limit, unit),
                   quantity(limit, "s"));
  };
  double bytes = measured.bytesRead + measured.bytesWritten;
  std::string text = formatv("{0}\nOn {1} with {2} available:\n", measured.call, measured.target,
                             counted(measured.threads, "thread"));
  text += formatLine("time", quantity(measured.seconds, "s") + " at best, and " +
                                 quantity(measured.medianSeconds, "s") + " in the median");
  if (bytes > 0)
    text += formatLine("memory",
                       quantity(bytes, "B") + " " + rates(bytes, measured.memorySeconds, "B/s"));
  if (measured.flops > 0)
    text +=
        formatLine("arithmetic", quantity(measured.flops, "flop") + " " +
                                     rates(measured.flops, measured.arithmeticSeconds, "flop/s"));
  if (measured.integerOperations > measured.flops)
    text +=
        formatLine("integers", quantity(measured.integerOperations, "op") + " at " +
                                   quantity(measured.integerOperations / measured.seconds, "op/s") +
                                   ". Their limit is not measured, so the speed leaves them out");
  if (measured.callsRoutine)
    text +=
        formatLine("routine", "a C routine does some of the work, and its flops are not counted");
  else if (measured.getLimit() > 0)
    text += formatLine("speed", percent(measured.getLimit() / measured.seconds) + " of what " +
                                    nameLimit(measured).str() + " allows");
  return text;
}

std::string tabulate(ArrayRef<Measurement> sweep, StringRef sizeName) {
  constexpr const char *row = "{0,10} {1,10} {2,12} {3,14} {4,10} {5,6}  {6}\n";
  std::string text =
      formatv(row, sizeName, "time", "bandwidth", "arithmetic", "limit", "speed", "limited by");
  for (const Measurement &each : sweep)
    text += formatv(row, format("%.15g", each.size), quantity(each.seconds, "s"),
                    quantity((each.bytesRead + each.bytesWritten) / each.seconds, "B/s"),
                    quantity(each.flops / each.seconds, "flop/s"), quantity(each.getLimit(), "s"),
                    percent(each.getLimit() / each.seconds), nameLimit(each));
  return text;
}

/// By their names in Python.
constexpr std::pair<StringLiteral, double Measurement::*> numbers[] = {
    {"size", &Measurement::size},
    {"seconds", &Measurement::seconds},
    {"median_seconds", &Measurement::medianSeconds},
    {"bytes_read", &Measurement::bytesRead},
    {"bytes_written", &Measurement::bytesWritten},
    {"flops", &Measurement::flops},
    {"memory_seconds", &Measurement::memorySeconds},
    {"arithmetic_seconds", &Measurement::arithmeticSeconds}};

json::Value toJSON(const Measurement &measurement) {
  json::Object object{{"text", describe(measurement)}};
  for (auto [name, field] : numbers)
    object[name] = measurement.*field;
  return object;
}

bool fromJSON(const json::Value &value, Measurement &measurement, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && all_of(numbers, [&](auto each) {
           return object.map(each.first, measurement.*each.second);
         });
}

} // namespace opsmith::explaining
