// opsmith explain: what the compiler makes of one op.
#include "compiler/driver/Explain.h"
#include "codegen/library/Description.h"
#include "dialects/analysis/Exclusions.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Sources.h"

using namespace llvm;

namespace opsmith {

namespace {

enum class Device : uint8_t { Cpu, Cuda };

class ExplainCommand : public Command {
public:
  ExplainCommand() : Command("explain", "Tell what an op checks and how it will run, and why") {}
  Error run() override;

private:
  Error explainOverload(Program &program, DefOp def, StringRef signature, DType dtype,
                        const PipelineOptions &options) const;

  std::vector<std::string> places;
  cl::opt<std::string> source{cl::Positional, cl::Required, cl::desc("<source.mlir>"), here, ours};
  cl::opt<std::string> opName{cl::Positional, cl::Required, cl::desc("<op>"), here, ours};
  cl::opt<std::string> dtypeName{
      "dtype", cl::init("f32"), here, ours,
      cl::desc("The dtype of each type variable that allows it (default: f32)")};
  cl::opt<std::string> cpu{"cpu", cl::init("native"), cl::desc("The instruction set"), here, ours};
  cl::opt<Device> device{"target", here, ours, cl::desc("The kind of device"),
                         cl::values(clEnumValN(Device::Cpu, "cpu", "The CPU (the default)"),
                                    clEnumValN(Device::Cuda, "cuda", "An NVIDIA GPU"))};
};

} // namespace

static Instance chooseInstance(DefOp def, DType dtype) {
  Instance instance = map_to_vector<4>(def.getVariables(), [&](TypeVariableAttr variable) {
    return variable.getAllowed() >> dtype & 1 ? dtype : membersOf(variable.getAllowed()).back();
  });
  for (auto [variable, chosen] : zip(def.getVariables(), instance))
    if (isa_and_present<VariableType>(variable.getFallback()))
      chosen = wide_dtype(instance[*def.findVariable(variable.getFallback())]);
  return instance;
}

Error ExplainCommand::explainOverload(Program &program, DefOp def, StringRef signature, DType dtype,
                                      const PipelineOptions &options) const {
  if (options.cuda && def.callsRoutines())
    return createStringError("'" + opName + "' calls a C routine, so it has no code for a GPU");
  Instance instance = chooseInstance(def, dtype);
  std::vector<Exclusion> exclusions = exclusionsOf(def);
  if (const Exclusion *exclusion = findExclusion(exclusions, instance))
    return createStringError(opName + ": " + exclusion->reason);
  outs() << signature << "\nOn " << (options.cuda ? "a GPU" : options.target.name);
  for (auto [variable, chosen] : zip(def.getVariables(), instance))
    outs() << ", with " << variable.getName().getValue() << " = " << shortNameOf(chosen);
  Expected<std::string> text = explain(program, def, instance, options, [&](unsigned line) {
    return line - 1 < places.size() ? places[line - 1] : "Line " + std::to_string(line);
  });
  if (!text)
    return text.takeError();
  outs() << ".\n" << *text;
  return Error::success();
}

Error ExplainCommand::run() {
  std::optional<DType> dtype = parseDType(dtypeName);
  if (!dtype)
    return createStringError("unknown dtype '" + dtypeName + "'");
  PipelineOptions options;
  if (Error error = findTarget(cpu).moveInto(options.target))
    return error;
  if (device == Device::Cuda) {
    options.target = launcherTarget();
    options.cuda = cantFail(findCudaTarget({}));
  }
  Program program;
  if (Error error = addFile(program, source, &places))
    return error;
  Expected<DefOp> first = findOp(program, source, opName);
  if (!first)
    return first.takeError();
  auto allows = [&](DefOp def) {
    return def.getVariables().empty() || any_of(def.getVariables(), [&](TypeVariableAttr each) {
             return each.getAllowed() >> *dtype & 1;
           });
  };
  if (dtypeName.getNumOccurrences() && none_of(first->getOverloads(), allows))
    return createStringError("'" + opName + "' does not take " + dtypeName);
  std::string signatures = describeSignature(*first);
  StringRef signature, left = signatures;
  for (DefOp def : first->getOverloads()) {
    std::tie(signature, left) = left.split('\n');
    outs() << (def == *first ? "" : "\n");
    if (Error error = explainOverload(program, def, signature, *dtype, options))
      return error;
  }
  return Error::success();
}

std::unique_ptr<Command> makeExplainCommand() { return std::make_unique<ExplainCommand>(); }

} // namespace opsmith
