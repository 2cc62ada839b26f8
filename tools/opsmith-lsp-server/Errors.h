// Finds the errors of a document, and the text that an editor should underline for each.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_ERRORS_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_ERRORS_H

#include "tools/opsmith-lsp-server/Document.h"

namespace opsmith::server {

/// The errors that `opsmith list` gives. A printed stage is read as `--resume` reads it instead.
std::vector<lsp::Diagnostic> findErrors(const Document &document);

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_ERRORS_H
