// opsmith explain: what runs in one call of an op, or without arguments, all that may run.
#include "compiler/explain/Explain.h"
#include "codegen/library/Description.h"
#include "compiler/explain/Alternatives.h"
#include "dialects/analysis/Exclusions.h"
#include "tools/opsmith/CallCommand.h"
#include "tools/opsmith/Invocation.h"
#include "tools/opsmith/Sources.h"

using namespace llvm;

namespace opsmith {

namespace {

class ExplainCommand : public CallCommand {
public:
  ExplainCommand() : CallCommand("explain", "Tell what runs in a call, and why it is slow") {}
  Error run() override;

private:
  Error explainCall(ArrayRef<std::string> words);
  Error explainOp() const;
  Error explainOverload(Program &program, DefOp def, StringRef signature, DType dtype,
                        const PipelineOptions &options) const;

  cl::opt<std::string> dtypeName{
      "dtype", cl::init("f32"), here, ours,
      cl::desc("Without arguments, the dtype of each type variable that allows it (default: f32)")};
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
  Expected<std::string> text = explainAlternatives(program, def, instance, options);
  if (!text)
    return text.takeError();
  outs() << ".\n" << *text;
  return Error::success();
}

Error ExplainCommand::run() {
  Expected<std::vector<std::string>> words = getWords();
  if (!words)
    return words.takeError();
  return words->empty() ? explainOp() : explainCall(*words);
}

Error ExplainCommand::explainCall(ArrayRef<std::string> words) {
  if (dtypeName.getNumOccurrences())
    return createStringError("the arguments decide the dtype, so --dtype cannot go with them");
  bool onGpu = place != Place::Cpu;
  Expected<const OpsmithOp &> op = start();
  if (!op)
    return op.takeError();
  Invocation invocation(*op);
  if (Error error = invocation.prepare(words, onGpu))
    return error;
  Expected<std::string> text = explain(invocation.getCall());
  if (text)
    outs() << *text;
  return text.takeError();
}

Error ExplainCommand::explainOp() const {
  std::optional<DType> dtype = parseDType(dtypeName);
  if (!dtype)
    return createStringError("unknown dtype '" + dtypeName + "'");
  PipelineOptions options;
  if (Error error = findTarget(cpu).moveInto(options.target))
    return error;
  if (place != Place::Cpu) {
    options.target = launcherTarget();
    options.cuda = cantFail(findCudaTarget({}));
  }
  Program program;
  if (Error error = addFile(program, source))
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
