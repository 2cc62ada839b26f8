// Finds the value under the cursor, such as `%v`, with its definition and its uses.
//
// MLIR's parser records those for the text that it reads itself: defs of explicit ops, and printed
// stages. It never sees a def of formulas, and it stops at a syntax error.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_VALUES_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_VALUES_H

#include "tools/opsmith-lsp-server/Document.h"

namespace opsmith::server {

/// A value. It may also be a block or an alias, or an op, whose uses are those of its results.
struct Named {
  llvm::StringRef underCursor, definition;
  std::vector<llvm::StringRef> uses;
  /// In MLIR's syntax, such as `%v : f32`. Empty if the document has a syntax error.
  std::string description;
};

std::optional<Named> findNamed(const Document &document, const char *cursor);

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_VALUES_H
