// Reads a source that is named on the command line, which may be a Python file.
#ifndef OPSMITH_TOOLS_OPSMITH_SOURCES_H
#define OPSMITH_TOOLS_OPSMITH_SOURCES_H

#include "compiler/driver/Program.h"

namespace opsmith {

/// For a file that ends in `.py`, Python runs it, and writes the source of its ops and its origins.
llvm::Error addFile(Program &program, llvm::StringRef path);

/// Makes an error about such a source name the lines of Python.
llvm::Error withOrigins(llvm::Error error, const SourceLines &lines);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_SOURCES_H
