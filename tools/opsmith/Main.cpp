#include "compiler/Program.h"
#include "tools/opsmith/Commands.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace opsmith;

cl::OptionCategory &opsmith::flagCategory() {
  static cl::OptionCategory category("Opsmith options");
  return category;
}

static Error dispatch() {
  if (compileCommand)
    return compile();
  if (runCommand)
    return run();
  if (listCommand)
    return list();
  return createStringError("expected a command: compile, run or list. See 'opsmith --help'");
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(flagCategory());
  cl::SetVersionPrinter([](raw_ostream &stream) { stream << "opsmith " OPSMITH_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "A compiler of tensor ops\n");
  Error outcome = dispatch();
  if (!outcome)
    return 0;
  handleAllErrors(
      std::move(outcome), [](const SourceError &error) { errs() << error.message() << '\n'; },
      [](const ErrorInfoBase &error) {
        WithColor::error(errs(), "opsmith") << error.message() << '\n';
      });
  return 1;
}
