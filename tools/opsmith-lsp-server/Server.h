// Speaks the Language Server Protocol with an editor, on standard input and output.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SERVER_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SERVER_H

#include "llvm/Support/LogicalResult.h"

namespace opsmith::server {

/// Returns once the editor has left. That is a success if it asked for a shutdown first.
llvm::LogicalResult serve(bool indentsJson);

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SERVER_H
