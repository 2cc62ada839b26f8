// Runs MLIR's parser on a document, for what it can tell an editor.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_PARSE_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_PARSE_H

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Block.h"
#include "mlir/IR/MLIRContext.h"
#include "tools/opsmith-lsp-server/Document.h"

namespace opsmith::server {

/// Owns the ops that are parsed. It neither verifies them nor reports errors: Errors.h does that.
class Parse {
public:
  Parse();

  /// Gives `state` the places of values, or `completer` what may stand at its cursor. Both get
  /// pointers into the document. On failure, the ops that `state` refers to have been erased.
  mlir::LogicalResult run(const Document &document, mlir::AsmParserState *state,
                          mlir::AsmParserCodeCompleteContext *completer = nullptr);

  mlir::MLIRContext &getContext() { return context; }

private:
  mlir::MLIRContext context;
  mlir::Block ops;
};

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_PARSE_H
