// Reads and writes files, and runs external programs such as ptxas on them.
#ifndef OPSMITH_CODEGEN_COMMON_PROGRAMS_H
#define OPSMITH_CODEGEN_COMMON_PROGRAMS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace opsmith {

llvm::Expected<std::string> readFile(const llvm::Twine &path);

/// Replaces the file whole, or leaves it as it was.
llvm::Error writeFile(const llvm::Twine &path, llvm::StringRef contents, unsigned mode = 0666);

struct NamedBytes {
  std::string name;
  llvm::StringRef bytes;
};

using FileTool =
    llvm::function_ref<llvm::Error(llvm::ArrayRef<std::string> paths, const std::string &output)>;

/// Writes the inputs to files in a temporary folder, calls `tool` with their paths, and returns
/// what it wrote to `output`, which is in the same folder.
llvm::Expected<std::string> runOnFiles(llvm::ArrayRef<NamedBytes> inputs, FileTool tool);

/// Runs `program -o output inputs... flags...` on temporary files, and returns the output. An error
/// says that it could not do its `purpose`, and quotes what it printed.
llvm::Expected<std::string> runProgram(llvm::StringRef program, llvm::ArrayRef<NamedBytes> inputs,
                                       llvm::ArrayRef<llvm::StringRef> flags,
                                       const llvm::Twine &purpose);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_PROGRAMS_H
