// The subcommands of `opsmith`. Each file declares its own flags.
#ifndef OPSMITH_TOOLS_OPSMITH_COMMANDS_H
#define OPSMITH_TOOLS_OPSMITH_COMMANDS_H

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// The flags that `--help` shows. LLVM registers hundreds of its own.
llvm::cl::OptionCategory &flagCategory();

extern llvm::cl::SubCommand compileCommand, runCommand, listCommand;

llvm::Error compile();
llvm::Error run();
llvm::Error list();

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_COMMANDS_H
