#include "compiler/explain/Tracer.h"
#include <chrono>

extern "C" {
#include "runtime/core/tensor.h"
}

using namespace llvm;

namespace opsmith::explaining {

Tracer::Tracer(Engine &engine, CallSite site)
    : LazyCompiler(), engine(engine), call(site), probes(trace, engine.getProgram().getLines()) {
  // A lone small call would not wake the other threads. This asks for them, so that the report
  // matches a call that a program repeats.
  if (call.context.threads <= 0)
    call.context.threads = INT32_MAX;
  compile = [](LazyCompiler *self, const OpsmithOp *op, const int32_t *dtypes,
               const int64_t *values, int32_t level, GeneratedFunction *entry, char *message,
               size_t capacity) {
    auto &tracer = *static_cast<Tracer *>(self);
    Overload &overload = tracer.overloads[tableOf(*op).overload];
    const OpsmithOp *original = overload.original;
    LazyCompiler *usual = tableOf(*original).lazy;
    if (!dtypes)
      return usual->compile(usual, original, dtypes, values, level, entry, message, capacity);
    *entry = tracer.function;
    // From now on, the kernel stands in the table as that of an op which specializes nothing.
    overload.kernel =
        &overload.functions[kernel_entry(dtypes, overload.table.variable_count, level)];
    overload.table.specialized_count = 0;
    Error error =
        tracer.engine.findKernel(*original, dtypes, values, level).moveInto(tracer.kernel);
    return error ? describeFailure(std::move(error), message, capacity) : OPSMITH_OK;
  };
  copyTables();
}

void Tracer::copyTables() {
  for (const OpsmithOp *op = call.op; op; op = tableOf(*op).next) {
    Overload *previous = overloads.empty() ? nullptr : &overloads.back();
    Overload &own = overloads.emplace_back(*op, tableOf(*op), op);
    SmallVector<int32_t> last(own.table.variable_count, DTYPE_COUNT - 1);
    own.functions.resize(kernel_entry(last.data(), own.table.variable_count, LEVELS));
    own.op.implementation = &own.table;
    own.table.functions = own.functions.data();
    own.table.lazy = this;
    own.table.specialized = &noneSpecialized;
    if (previous)
      previous->table.next = &own.op;
  }
}

void Tracer::describeOperands() {
  auto describe = [&](const OpsmithParameter *about, const OpsmithValue &value, bool isResult) {
    bool isList = value.kind == OPSMITH_VALUE_TENSOR_LIST;
    if (!isList && value.kind != OPSMITH_VALUE_TENSOR)
      return;
    Operand &operand =
        trace.operands.emplace_back(about->name, isResult, isList, std::ssize(tensorsIn(value)));
    for (const DLTensor &tensor : reverse(tensorsIn(value))) {
      int64_t storage[OPSMITH_MAX_RANK];
      operand.dtype = dtype_number(tensor.dtype);
      operand.shape = ArrayRef(tensor.shape, tensor.ndim);
      operand.strides = ArrayRef(opsmith_rt_strides(&tensor, storage), tensor.ndim);
      double bytes = tensor.dtype.bits / 8.0;
      for (auto [size, stride] : zip(operand.shape, operand.strides))
        bytes *= static_cast<double>(stride ? size : std::min<int64_t>(size, 1));
      operand.bytes += bytes;
    }
  };
  for (auto [number, argument] : enumerate(call.arguments))
    describe(call.op->parameters[number], argument, /*isResult=*/false);
  for (auto [number, result] : enumerate(call.results))
    describe(call.op->results[number], result, /*isResult=*/true);
}

void Tracer::describeKernel() {
  const Program &program = engine.getProgram();
  trace.op = call.op->name;
  trace.target = kernel.options.target.name;
  trace.isOnGpu = kernel.options.cuda.has_value();
  trace.isReference = !kernel.options.optimizes;
  trace.gradientOf = kernel.def.getGradientOf().value_or("");
  ListSeparator comma;
  for (auto [size, value] : zip(kernel.def.getSpecialized(), kernel.values))
    trace.specialized +=
        (StringRef(comma) + kernel.def.getArgumentName(size) + " = " + Twine(value)).str();
  for (const auto &[location, verdict] : program.getVerdicts(kernel.def))
    trace.verdicts.emplace_back(program.getLines().find(location), verdict);
}

/// The first run only checks the arguments, so that nothing here reads a tensor that is malformed.
Error Tracer::tracePaths() {
  function = [](int64_t *frame) { return opsmith_rt_prepare(frame, ""); };
  if (Error error = run())
    return error;
  describeKernel();
  describeOperands();
  if (Error error = trace.isOnGpu ? Error::success() : saved.save(call))
    return error;
  if (Error error = formRoots())
    return error;
  if (Error error = load(/*watchesPaths=*/true))
    return error;
  return run(&trace.seconds);
}

Error Tracer::timeRoots() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds budget(50);
  constexpr size_t mostRuns = 1000;
  if (trace.isOnGpu || trace.isReference)
    return Error::success();
  probes.keepOnlyTimers();
  if (Error error = load(/*watchesPaths=*/false))
    return error;
  // A root's time is that of the fastest run, which other processes have disturbed the least.
  std::vector<double> best(trace.roots.size());
  Clock::time_point end = Clock::now() + budget;
  for (size_t runs = 0; runs < mostRuns && (runs == 0 || Clock::now() < end); ++runs) {
    for (Root &root : trace.roots)
      root.seconds = 0;
    double seconds = 0;
    if (Error error = run(&seconds))
      return error;
    if (runs && seconds >= trace.seconds)
      continue;
    trace.seconds = seconds;
    for (auto [own, root] : zip(best, trace.roots))
      own = root.seconds;
  }
  for (auto [own, root] : zip(best, trace.roots))
    root.seconds = own;
  return Error::success();
}

Error Tracer::formRoots() {
  auto lock = engine.lockCompiler();
  Program &program = engine.getProgram();
  timed = program.instancesOf(kernel.def, kernel.instance, kernel.values);
  PipelineOptions options = kernel.options;
  options.last = Stage::Nests;
  if (Error error =
          lowerWithRemarks(program, *timed, options, Versions::LeftOut).moveInto(trace.statements))
    return error;
  probes.watchRoots(*timed);
  return Error::success();
}

Error Tracer::load(bool watchesPaths) {
  auto lock = engine.lockCompiler();
  Program &program = engine.getProgram();
  mlir::OwningOpRef<mlir::ModuleOp> module = timed->clone();
  mlir::ScopedDiagnosticHandler dropRemarks(module->getContext(), [](mlir::Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() == mlir::DiagnosticSeverity::Remark);
  });
  PipelineOptions options = kernel.options;
  options.first = options.last = Stage::Schedule;
  if (Error error = program.lower(*module, options))
    return error;
  if (watchesPaths)
    probes.watchPaths(*module, options.target);
  options.first = Stage::Vectors;
  options.last = Stage::Llvm;
  Expected<std::string> object = program.compile(*module, options);
  if (!object)
    return object.takeError();
  if (Error error = engine.loadAside(*object, kernel.symbol).moveInto(code))
    return error;
  function = reinterpret_cast<GeneratedFunction>(code.get());
  return Error::success();
}

Error Tracer::run(double *seconds) {
  for (Overload &overload : overloads)
    if (overload.kernel)
      *overload.kernel = function;
  auto start = std::chrono::steady_clock::now();
  Error error = call.run(&overloads.front().op);
  if (seconds)
    *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  saved.restore();
  return error;
}

} // namespace opsmith::explaining
