// opsmith run: compiles an op, calls it, and prints what it wrote.
#include "compiler/jit/Engine.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Gpu.h"
#include "tools/opsmith/Literals.h"
#include "tools/opsmith/Sources.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace opsmith {

namespace {

enum class Place : uint8_t { Cpu, Cuda, Simulator };

class RunCommand : public Command {
public:
  RunCommand() : Command("run", "Compile one op, call it, and print its results") {}
  Error run() override;

private:
  Error prepareTarget() const;

  cl::opt<std::string> source{cl::Positional, cl::Required, cl::desc("<source.mlir>"), here, ours};
  cl::opt<std::string> opName{cl::Positional, cl::Required, cl::desc("<op>"), here, ours};
  cl::list<std::string> words{cl::ConsumeAfter, cl::desc("[argument | name=argument]..."), here,
                              ours};
  cl::opt<Place> place{
      "target", here, ours, cl::desc("Where to run it"),
      cl::values(clEnumValN(Place::Cpu, "cpu", "On the CPU (the default)"),
                 clEnumValN(Place::Cuda, "cuda", "On the first GPU"),
                 clEnumValN(Place::Simulator, "simulator",
                            "As GPU code, on the CPU, with every access checked"))};
  cl::opt<unsigned> indexBits{"index-bits", cl::value_desc("32|64"), here, ours,
                              cl::desc("The index width that the simulator forces")};
  cl::opt<std::string> cpu{"cpu", cl::init("native"), cl::desc("The instruction set"), here, ours};
  cl::opt<bool> reference{"O0", here, ours,
                          cl::desc("Serial scalar loops, with every access checked")};
};

class Invocation {
public:
  explicit Invocation(const OpsmithOp &op)
      : op(op), parameters(op.parameters, op.parameter_count), arguments(op.parameter_count),
        results(op.result_count) {}

  Error addArgument(StringRef word);
  Error call(Place place);
  void print();

private:
  Error allocateResults(ArrayRef<OpsmithValue> values);
  Error callOnGpu(ArrayRef<OpsmithValue> values);
  Error callWith(ArrayRef<OpsmithValue> values);
  Error fail(const Twine &message) const { return createStringError(op.name + (": " + message)); }

  const OpsmithOp &op;
  ArrayRef<const OpsmithParameter *> parameters;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::vector<Literal> arguments, results;
  const DLDataType *dtype = nullptr;
  size_t nextPosition = 0;
};

} // namespace

Error Invocation::addArgument(StringRef word) {
  if (word == "-O0" || word.starts_with("--"))
    return createStringError("put '" + word + "' before the source's name");
  auto [name, text] = word.contains('=') ? word.split('=') : std::pair(StringRef(), word);
  if (name == "dtype") {
    std::optional<DType> chosen = parseDType(text);
    if (!chosen)
      return fail("unknown dtype '" + text + "'");
    if (!(op.flags & OPSMITH_OP_FLAG_FREE_DTYPE))
      return fail("its arguments decide the dtype");
    dtype = &dtype_info[*chosen].dlpack;
    return Error::success();
  }
  size_t position = nextPosition;
  if (name.empty())
    ++nextPosition;
  else
    position =
        find_if(parameters, [&](auto *each) { return each->name == name; }) - parameters.begin();
  if (position >= parameters.size())
    return fail(name.empty() ? "too many arguments" : "there is no parameter '" + name.str() + "'");
  if (arguments[position].getValue().kind != OPSMITH_VALUE_DEFAULT)
    return fail("'" + Twine(parameters[position]->name) + "' is given twice");
  return arguments[position].parse(
      text, static_cast<OpsmithParameterKind>(parameters[position]->kind), context);
}

Error Invocation::call(Place place) {
  auto valueOf = [](const Literal &literal) { return literal.getValue(); };
  SmallVector<OpsmithValue> values(map_range(arguments, valueOf));
  if (Error error = results.empty() ? Error::success() : allocateResults(values))
    return error;
  append_range(values, map_range(results, valueOf));
  return place == Place::Cpu ? callWith(values) : callOnGpu(values);
}

Error Invocation::allocateResults(ArrayRef<OpsmithValue> values) {
  OpsmithContext status = opsmith_context();
  std::vector<OpsmithShape> shapes(results.size());
  if (opsmith_infer(&op, values.data(), op.parameter_count, dtype, shapes.data(), op.result_count,
                    &status))
    return createStringError(StringRef(status.message));
  for (auto [number, result, shape] : enumerate(results, shapes)) {
    std::vector<OpsmithShape> items(std::max<int64_t>(shape.item_count, 0));
    if (shape.item_count >= 0 &&
        opsmith_infer_items(&op, values.data(), op.parameter_count, dtype,
                            static_cast<int32_t>(number), items.data(), shape.item_count, &status))
      return createStringError(StringRef(status.message));
    if (Error error = shape.item_count < 0 ? result.allocate(shape) : result.allocateList(items))
      return error;
  }
  return Error::success();
}

Error Invocation::callOnGpu(ArrayRef<OpsmithValue> values) {
  Gpu gpu;
  if (Error error = gpu.open())
    return error;
  for (Literal &literal : concat<Literal>(arguments, results))
    if (Error error = literal.forEachTensor([&](DLTensor &tensor, MutableArrayRef<char> bytes) {
          return gpu.upload(tensor, bytes);
        }))
      return error;
  if (Error error = callWith(values))
    return error;
  return gpu.download();
}

Error Invocation::callWith(ArrayRef<OpsmithValue> values) {
  OpsmithContext status = opsmith_context();
  if (opsmith_call(&op, values.data(), op.parameter_count, values.data() + op.parameter_count,
                   op.result_count, &status))
    return createStringError(StringRef(status.message));
  return Error::success();
}

void Invocation::print() {
  auto printOne = [&](const OpsmithParameter *about, const Literal &tensor) {
    tensor.print(outs() << about->name << " = ", context);
    outs() << '\n';
  };
  for (auto [about, argument] : zip(parameters, arguments))
    if (about->flags & OPSMITH_PARAMETER_FLAG_MUTATED)
      printOne(about, argument);
  for (auto [number, result] : enumerate(results))
    printOne(op.results[number], result);
}

Error RunCommand::prepareTarget() const {
  if (indexBits.getNumOccurrences() && indexBits != 32 && indexBits != 64)
    return createStringError("--index-bits is 32 or 64");
  if (indexBits.getNumOccurrences() && place != Place::Simulator)
    return createStringError("--index-bits needs --target simulator");
  if (place != Place::Cpu && (reference || cpu.getNumOccurrences()))
    return createStringError("--cpu and -O0 need --target cpu");
  return place == Place::Simulator ? loadSimulator(indexBits) : Error::success();
}

Error RunCommand::run() {
  if (Error error = prepareTarget())
    return error;
  Engine engine;
  if (Error error = addFile(engine.getProgram(), source))
    return error;
  if (Error error = engine.start(cpu, !reference))
    return error;
  if (!engine.getWarning().empty())
    WithColor::warning(errs(), "opsmith") << engine.getWarning() << '\n';
  if (Error error = findOp(engine.getProgram(), source, opName).takeError())
    return error;
  Invocation invocation(*opsmith_find(engine.getLibrary(), opName.c_str()));
  for (const std::string &word : words)
    if (Error error = invocation.addArgument(word))
      return error;
  if (Error error = invocation.call(place))
    return error;
  invocation.print();
  return Error::success();
}

std::unique_ptr<Command> makeRunCommand() { return std::make_unique<RunCommand>(); }

} // namespace opsmith
