// What the reader of formulas keeps from one def to the next. There is one for each MLIR context.
#ifndef OPSMITH_DIALECTS_FORMULAS_LIBRARY_H
#define OPSMITH_DIALECTS_FORMULAS_LIBRARY_H

#include "mlir/IR/DialectInterface.h"
#include "llvm/ADT/StringMap.h"
#include <deque>

namespace opsmith::formulas {

/// The functions of a text by name, each as the rest of the text from its list of parameters on.
using Functions = llvm::StringMap<llvm::StringRef>;
Functions findFunctions(llvm::StringRef text);

class Library : public mlir::DialectInterface::Base<Library> {
public:
  explicit Library(mlir::Dialect *dialect) : Base(dialect) {}
  static Library &of(mlir::MLIRContext *context);

  /// Lets later sources call the functions of this one, which hide any earlier ones of their names.
  void add(llvm::StringRef source);
  const Functions &getFunctions() const { return functions; }

  /// Counts one more step of reading against the limit for a source. Returns whether there was
  /// room.
  bool takeStep();
  void startSource() { steps = 0; }

private:
  std::deque<std::string> sources;
  Functions functions;
  size_t steps = 0;
};

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_LIBRARY_H
