// Collects MLIR's diagnostics as text for an author.
#ifndef OPSMITH_COMPILER_DRIVER_DIAGNOSTICS_H
#define OPSMITH_COMPILER_DRIVER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"
#include <mutex>

namespace opsmith {

/// What keeps the meaning that an earlier release gave to a text which is now refused. The text
/// is at `offset` in the last file, or is a number that follows there.
struct Upgrade {
  size_t offset;
  std::string written, meant;

  bool operator==(const Upgrade &) const = default;
};

/// An error or one of its notes, in parts, for an editor.
struct Finding {
  std::string message;
  std::string file; ///< Empty if it has no place.
  /// Both count from 1, and the column counts bytes.
  unsigned line = 0, column = 0;
  std::vector<Finding> notes;
};

/// Diagnostics, each with its file, line, column and caret.
class SourceError : public llvm::ErrorInfo<SourceError, llvm::StringError> {
public:
  static char ID;
  SourceError(const llvm::Twine &text, std::optional<Upgrade> upgrade,
              std::vector<Finding> findings = {})
      : ErrorInfo(text, llvm::inconvertibleErrorCode()), upgrade(std::move(upgrade)),
        findings(std::move(findings)) {}

  std::optional<Upgrade> upgrade; ///< For the first that has one.
  std::vector<Finding> findings;  ///< The errors that the text shows.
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
  void noteUpgrade(mlir::Diagnostic &diagnostic);
  llvm::StringRef textAt(mlir::Location location);

  llvm::SourceMgr files;
  std::mutex mutex;
  std::string reported;
  std::optional<Upgrade> upgrade;
  std::vector<Finding> findings;
  llvm::raw_string_ostream stream{reported};
  mlir::SourceMgrDiagnosticHandler printer;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_DIAGNOSTICS_H
