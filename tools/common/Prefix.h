// Finds the files that are installed with the programs.
#ifndef OPSMITH_TOOLS_COMMON_PREFIX_H
#define OPSMITH_TOOLS_COMMON_PREFIX_H

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace opsmith {

/// Each program is in PREFIX/bin, so "lib/opsmith" gives PREFIX/lib/opsmith.
inline std::string pathInPrefix(llvm::StringRef relative) {
  using llvm::sys::path::parent_path;
  std::string program = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
  return (parent_path(parent_path(program)) + "/" + relative).str();
}

} // namespace opsmith

#endif // OPSMITH_TOOLS_COMMON_PREFIX_H
