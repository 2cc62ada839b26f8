// The subcommands of `opsmith`.
#ifndef OPSMITH_TOOLS_OPSMITH_COMMAND_H
#define OPSMITH_TOOLS_OPSMITH_COMMAND_H

#include "compiler/driver/Program.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// The flags that `--help` shows. LLVM registers hundreds of its own.
llvm::cl::OptionCategory &flagCategory();

/// A subcommand, whose flags are its members. They cannot be globals: this code shares a library
/// with the JIT and the other tools, and LLVM registers a flag for the whole process.
class Command {
public:
  Command(llvm::StringRef name, llvm::StringRef summary) : subcommand(name, summary) {}
  virtual ~Command() = default;

  bool isChosen() const { return static_cast<bool>(subcommand); }
  virtual llvm::Error run() = 0;

private:
  llvm::cl::SubCommand subcommand;

protected:
  /// Each flag is declared with both: it belongs to this subcommand, and `--help` shows it.
  const llvm::cl::sub here{subcommand};
  const llvm::cl::cat ours{flagCategory()};
};

std::unique_ptr<Command> makeCompileCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeExplainCommand();
std::unique_ptr<Command> makeBenchCommand();
std::unique_ptr<Command> makeGradientCommand();
std::unique_ptr<Command> makeListCommand();
std::unique_ptr<Command> makeUpgradeCommand();

/// The first def of that name. `source` is the program's file, for the error.
llvm::Expected<DefOp> findOp(const Program &program, llvm::StringRef source, llvm::StringRef name);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_COMMAND_H
