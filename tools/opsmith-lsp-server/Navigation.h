// Answers what an editor asks about the name under the cursor, and about the outline of a file.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_NAVIGATION_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_NAVIGATION_H

#include "tools/opsmith-lsp-server/Document.h"

namespace opsmith::server {

/// For an op, these are all its overloads. A standard op has none unless its source is installed.
std::vector<lsp::Location> findDefinitions(const Document &document, const char *cursor);

/// The uses in this document.
std::vector<lsp::Location> findReferences(const Document &document, const char *cursor,
                                          bool withDefinitions);

/// For an op or a function, the comment above each definition, its signature and its doc.
std::optional<lsp::Hover> findHover(const Document &document, const char *cursor);

/// The document's defs, functions and declared gradients.
std::vector<lsp::DocumentSymbol> findOutline(const Document &document);

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_NAVIGATION_H
