// The line that an author wrote, for each location in a program.
//
// For a source in the dialect, that is the location's own line. The source of an op in Python is
// generated, so it comes with *origins*: for each of its lines, the line of Python behind it.
#ifndef OPSMITH_COMPILER_DRIVER_SOURCELINES_H
#define OPSMITH_COMPILER_DRIVER_SOURCELINES_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace opsmith {

struct SourceLine {
  std::string file;
  unsigned number = 0;
  std::string text; ///< Without its indentation.

  /// "blur.py:12", without the file's folder.
  std::string name() const;
};

class SourceLines {
public:
  /// `origins` is empty, or JSON: for each line of the text, `[file, number, text]` or null.
  llvm::Error add(llvm::StringRef name, llvm::StringRef text, llvm::StringRef origins);

  /// Its number is 0 if the location has no line.
  SourceLine find(mlir::Location location) const;
  SourceLine find(llvm::StringRef file, unsigned number) const;
  /// Moves each location in the op from a generated line to its origin.
  void relocate(mlir::Operation *op) const;

private:
  llvm::StringMap<std::map<unsigned, SourceLine>> files;
  bool hasOrigins = false;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_SOURCELINES_H
