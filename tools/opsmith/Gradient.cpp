// opsmith gradient: an op's derived gradient, as a source that its author can edit.
#include "dialects/printer/Printer.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Sources.h"

using namespace llvm;

namespace opsmith {

namespace {

class GradientCommand : public Command {
public:
  GradientCommand() : Command("gradient", "Print the derived gradient of an op as formulas") {}
  Error run() override;

private:
  cl::list<std::string> words{cl::Positional, cl::OneOrMore, cl::desc("<source.mlir>... <op>"),
                              here, ours};
  cl::list<std::string> inputs{
      "inputs", cl::CommaSeparated, here, ours,
      cl::desc("The inputs that get a gradient (default: all that can hold floats)")};
  cl::list<std::string> outputs{
      "outputs", cl::CommaSeparated, here, ours,
      cl::desc("The results that have a cotangent (default: all that can hold floats)")};
};

} // namespace

/// `(%x, %w)` after `opening`, or nothing if the flag is not given.
static Expected<std::string> listTensors(const cl::list<std::string> &flag, StringRef opening) {
  SmallVector<StringRef> names(flag.begin(), flag.end());
  for (StringRef &name : names) {
    name.consume_front("%");
    if (name.empty() || !all_of(name, [](char c) { return isAlnum(c) || c == '_'; }))
      return createStringError("--" + flag.ArgStr + " takes names of tensors, got '" + name + "'");
  }
  return names.empty() ? "" : (opening + "(%" + join(names, ", %") + ")").str();
}

Error GradientCommand::run() {
  if (words.size() < 2)
    return createStringError(
        "expected a source and then an op, as in 'opsmith gradient my.mlir f'");
  std::string inputList, outputList, opName = words[words.size() - 1];
  if (Error error = listTensors(inputs, "").moveInto(inputList))
    return error;
  if (Error error = listTensors(outputs, " -> ").moveInto(outputList))
    return error;
  Program program;
  for (const std::string &source : drop_end(words))
    if (Error error = addFile(program, source))
      return error;

  mlir::OwningOpRef<mlir::ModuleOp> before = program.cloneSource();
  auto isDefined = [&](StringRef name) {
    return any_of(before->getOps<DefOp>(), [&](DefOp def) { return def.getDefName() == name; });
  };
  if (!isDefined(opName))
    return findOp(program, words[words.size() - 2], opName).takeError();
  std::string name = opName + "_grad";
  for (unsigned number = 2; isDefined(name); ++number)
    name = opName + "_grad" + std::to_string(number);
  if (Error error =
          program.addSource("opsmith.gradient @" + name + " of @" + opName + inputList + outputList,
                            "<command line>"))
    return withOrigins(std::move(error), program.getLines());

  StringRef separator;
  for (DefOp def : program.getDefs())
    if (def.getDefName() == name)
      printAsFormulas(def, outs() << std::exchange(separator, "\n"));
  return Error::success();
}

std::unique_ptr<Command> makeGradientCommand() { return std::make_unique<GradientCommand>(); }

} // namespace opsmith
