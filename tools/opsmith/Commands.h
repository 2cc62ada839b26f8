// The subcommands of `opsmith`. Each file declares its own flags.
#ifndef OPSMITH_TOOLS_OPSMITH_COMMANDS_H
#define OPSMITH_TOOLS_OPSMITH_COMMANDS_H

#include "compiler/Program.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// The flags that `--help` shows. LLVM registers hundreds of its own.
llvm::cl::OptionCategory &flagCategory();

extern llvm::cl::SubCommand compileCommand, runCommand, explainCommand, listCommand, upgradeCommand;

llvm::Error compile();
llvm::Error run();
llvm::Error explain();
llvm::Error list();
llvm::Error upgrade();

/// The first def of that name. `source` is the program's file, for the error.
llvm::Expected<DefOp> findOp(const Program &program, llvm::StringRef source, llvm::StringRef name);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_COMMANDS_H
