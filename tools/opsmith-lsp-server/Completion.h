// Lists what may be typed at the cursor.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_COMPLETION_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_COMPLETION_H

#include "tools/opsmith-lsp-server/Document.h"

namespace opsmith::server {

/// After an `@`, these are the ops or the functions that can be called. Elsewhere they are the
/// values, ops, keywords or dtypes that MLIR's parser would take, and so none in a def of formulas.
lsp::CompletionList findCompletions(const Document &document, const char *cursor);

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_COMPLETION_H
