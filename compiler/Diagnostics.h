// Collects MLIR's diagnostics as text for an author.
#ifndef OPSMITH_COMPILER_DIAGNOSTICS_H
#define OPSMITH_COMPILER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"
#include <mutex>

namespace opsmith {

/// Diagnostics, each with its file, line, column and caret.
class SourceError : public llvm::ErrorInfo<SourceError, llvm::StringError> {
public:
  static char ID;
  explicit SourceError(const llvm::Twine &text) : ErrorInfo(text, llvm::inconvertibleErrorCode()) {}
};

class Diagnostics {
public:
  explicit Diagnostics(mlir::MLIRContext &context);

  /// Keeps a copy of the text, from which to quote.
  const llvm::MemoryBuffer &addFile(llvm::StringRef text, llvm::StringRef name);
  /// Everything that was reported since the last call.
  llvm::Error take();

private:
  void report(mlir::Diagnostic &diagnostic);
  llvm::StringRef textAt(mlir::Location location);

  llvm::SourceMgr files;
  std::mutex mutex;
  std::string reported;
  llvm::raw_string_ostream stream{reported};
  mlir::SourceMgrDiagnosticHandler printer;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_DIAGNOSTICS_H
