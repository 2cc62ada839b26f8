#include "tools/common/Entries.h"
#include "tools/common/Prefix.h"
#include "tools/common/Signals.h"
#include "tools/opsmith/Command.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace opsmith;

cl::OptionCategory &opsmith::flagCategory() {
  static cl::OptionCategory category("Opsmith options");
  return category;
}

constexpr StringLiteral examples = R"(
EXAMPLES:
  opsmith run my.mlir pad 'dense<[[1, 2]]> : tensor<1x2xi32>' 1 value=9
  opsmith run my.mlir pad image.npy 1 -o padded.npy
  opsmith explain my.mlir pad 'f32[2000, 3000]' 1
  opsmith bench my.mlir pad 'f32[n, n]' 1 --sizes n=64:4096 --plot pad.svg
  opsmith gradient my.mlir pad --inputs x
  opsmith compile my.mlir -o build/libmy.so
  opsmith compile my.mlir --target cpu,cuda --dtypes f32,bf16 -o build/libmy.a
  opsmith compile my.mlir --dtypes f32 --stop-after nests -o nests.mlir
  opsmith compile my.mlir --dtypes f32 --resume nests.mlir --emit asm
  opsmith list build/libmy.so
)";

Expected<DefOp> opsmith::findOp(const Program &program, StringRef source, StringRef name) {
  SetVector<StringRef> names;
  for (DefOp def : program.getDefs()) {
    if (def.getDefName() == name)
      return def;
    names.insert(def.getDefName());
  }
  return createStringError("'" + source + "' has no op '" + name + "'; it has " +
                           join(names, ", "));
}

static Error printCmakeDir() {
  std::string folder = pathInPrefix("lib/cmake/Opsmith");
  if (!sys::fs::is_directory(folder))
    return createStringError("there is no CMake package in '" + folder +
                             "'; a build folder has none until it is installed");
  outs() << folder << '\n';
  return Error::success();
}

static Error dispatch(int argc, char **argv) {
  std::array commands{makeCompileCommand(), makeRunCommand(),      makeExplainCommand(),
                      makeBenchCommand(),   makeGradientCommand(), makeListCommand(),
                      makeUpgradeCommand()};
  cl::opt<bool> printsCmakeDir("cmake-dir", cl::cat(flagCategory()),
                               cl::desc("Print the folder of the CMake package, for Opsmith_DIR"));
  cl::extrahelp help(examples);
  cl::HideUnrelatedOptions(flagCategory());
  cl::SetVersionPrinter([](raw_ostream &stream) { stream << "opsmith " OPSMITH_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "A compiler of tensor ops\n");
  if (printsCmakeDir)
    return printCmakeDir();
  for (const std::unique_ptr<Command> &command : commands)
    if (command->isChosen())
      return command->run();
  return createStringError("expected a command: compile, run, explain, bench, gradient, list or "
                           "upgrade. See 'opsmith --help'");
}

int opsmith_private_main(int argc, char **argv) {
  blockFileSizeSignal();
  InitLLVM init(argc, argv);
  Error outcome = dispatch(argc, argv);
  outs().flush();
  if (std::error_code error = outs().error()) {
    outs().clear_error();
    outcome = joinErrors(std::move(outcome), createFileError("standard output", error));
  }
  if (!outcome)
    return 0;
  handleAllErrors(
      std::move(outcome), [](const SourceError &error) { errs() << error.message() << '\n'; },
      [](const ErrorInfoBase &error) {
        WithColor::error(errs(), "opsmith") << error.message() << '\n';
      });
  return 1;
}
