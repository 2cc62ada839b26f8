// Reads a source that is named on the command line, which may be a Python file.
#ifndef OPSMITH_TOOLS_OPSMITH_SOURCES_H
#define OPSMITH_TOOLS_OPSMITH_SOURCES_H

#include "compiler/driver/Program.h"

namespace opsmith {

/// For a file that ends in `.py`, Python runs it and writes the source of its ops. `places` then
/// gets the Python line that each line of that source stands for, such as "ops.py:12".
llvm::Error addFile(Program &program, llvm::StringRef path,
                    std::vector<std::string> *places = nullptr);

/// Makes an error about such a source name the Python lines.
llvm::Error withPlaces(llvm::Error error, llvm::ArrayRef<std::string> places);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_SOURCES_H
