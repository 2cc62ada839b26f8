// opsmith run: compiles an op, calls it, and prints what it wrote.
#include "compiler/jit/Engine.h"
#include "tools/opsmith/Commands.h"
#include "tools/opsmith/Gpu.h"
#include "tools/opsmith/Literals.h"

using namespace llvm;

namespace opsmith {

cl::SubCommand runCommand("run", "Compile one op, call it, and print its results");

namespace {

enum class Place : uint8_t { Cpu, Cuda, Simulator };

const cl::sub here(runCommand);
const cl::cat ours(flagCategory());

cl::opt<std::string> source(cl::Positional, cl::Required, cl::desc("<source.mlir>"), here, ours);
cl::opt<std::string> opName(cl::Positional, cl::Required, cl::desc("<op>"), here, ours);
cl::list<std::string> words(cl::ConsumeAfter, cl::desc("[argument | name=argument]..."), here,
                            ours);
cl::opt<Place> place("target", here, ours, cl::desc("Where to run it"),
                     cl::values(clEnumValN(Place::Cpu, "cpu", "On the CPU (the default)"),
                                clEnumValN(Place::Cuda, "cuda", "On the first GPU"),
                                clEnumValN(Place::Simulator, "simulator",
                                           "As GPU code, on the CPU, with every access checked")));
cl::opt<unsigned> indexBits("index-bits", cl::value_desc("32|64"), here, ours,
                            cl::desc("The index width that the simulator forces"));
cl::opt<std::string> cpu("cpu", cl::init("native"), cl::desc("The instruction set"), here, ours);
cl::opt<bool> reference("O0", here, ours,
                        cl::desc("Serial scalar loops, with every access checked"));

class Invocation {
public:
  explicit Invocation(const OpsmithOp &op)
      : op(op), parameters(op.parameters, op.parameter_count), arguments(op.parameter_count),
        results(op.result_count) {}

  Error addArgument(StringRef word);
  Error call();
  void print();

private:
  Error callOnGpu(MutableArrayRef<OpsmithValue> values);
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
    if (!(op.flags & OPSMITH_OP_FREE_DTYPE))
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
  return arguments[position].parse(text, context);
}

Error Invocation::call() {
  auto valuesOf = [](ArrayRef<Literal> literals) {
    return map_to_vector(literals, [](const Literal &literal) { return literal.getValue(); });
  };
  OpsmithContext status = opsmith_context();
  std::vector<OpsmithShape> shapes(results.size());
  if (opsmith_infer(&op, valuesOf(arguments).data(), op.parameter_count, dtype, shapes.data(),
                    op.result_count, &status))
    return createStringError(StringRef(status.message));
  for (auto [result, shape] : zip(results, shapes))
    if (Error error = result.allocate(shape.dtype, ArrayRef(shape.dims, shape.rank)))
      return error;
  SmallVector<OpsmithValue> values(valuesOf(arguments));
  append_range(values, valuesOf(results));
  return place == Place::Cpu ? callWith(values) : callOnGpu(values);
}

Error Invocation::callOnGpu(MutableArrayRef<OpsmithValue> values) {
  Gpu gpu;
  if (Error error = gpu.open())
    return error;
  for (auto [value, literal] : zip(values, concat<Literal>(arguments, results)))
    if (value.kind == OPSMITH_VALUE_TENSOR)
      if (Error error = gpu.upload(*value.as.tensor, literal.getBytes()).moveInto(value))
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
    tensor.printTensor(outs() << about->name << " = ", context);
    outs() << '\n';
  };
  for (auto [about, argument] : zip(parameters, arguments))
    if (about->flags & OPSMITH_PARAMETER_MUTATED)
      printOne(about, argument);
  for (auto [number, result] : enumerate(results))
    printOne(op.results[number], result);
}

static Error prepareTarget() {
  if (indexBits.getNumOccurrences() &&
      (place != Place::Simulator || (indexBits != 32 && indexBits != 64)))
    return createStringError("--index-bits is 32 or 64, and needs --target simulator");
  if (place != Place::Cpu && (reference || cpu.getNumOccurrences()))
    return createStringError("--cpu and -O0 need --target cpu");
  return place == Place::Simulator ? loadSimulator(indexBits) : Error::success();
}

Error run() {
  if (Error error = prepareTarget())
    return error;
  Engine engine;
  if (Error error = engine.getProgram().addFile(source))
    return error;
  if (Error error = engine.start(cpu, !reference))
    return error;
  const OpsmithOp *op = opsmith_find(engine.getLibrary(), opName.c_str());
  if (!op) {
    auto names =
        map_to_vector(engine.getProgram().getDefs(), [](DefOp def) { return def.getSymName(); });
    return createStringError("'" + source + "' has no op '" + opName + "'; it has " +
                             join(names, ", "));
  }
  Invocation invocation(*op);
  for (const std::string &word : words)
    if (Error error = invocation.addArgument(word))
      return error;
  if (Error error = invocation.call())
    return error;
  invocation.print();
  return Error::success();
}

} // namespace opsmith
