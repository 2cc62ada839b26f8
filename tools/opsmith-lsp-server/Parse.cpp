// Sets MLIR's parser up to read a document in place, and in silence.
#include "tools/opsmith-lsp-server/Parse.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/frontend/Source.h"

using namespace mlir;

namespace opsmith::server {

Parse::Parse() : context(makeRegistry(), MLIRContext::Threading::DISABLED) {
  context.getDiagEngine().registerHandler([](Diagnostic &) {});
}

LogicalResult Parse::run(const Document &document, AsmParserState *state,
                         AsmParserCodeCompleteContext *completer) {
  StringRef source = document.getSource(), name = document.getUri().file();
  // A text that is nested too deeply would overflow the parser's stack.
  if (llvm::errorToBool(checkText(source, name)))
    return failure();
  llvm::SourceMgr files;
  files.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source, name), {});
  return parseAsmSourceFile(files, &ops, ParserConfig(&context, /*verifyAfterParse=*/false), state,
                            completer);
}

} // namespace opsmith::server
