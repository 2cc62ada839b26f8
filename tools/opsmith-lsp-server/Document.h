// The text of a file, and the positions in it as an editor counts them.
//
// The compiler counts bytes, from after any byte order mark, and ends a line at "\n". An editor
// counts UTF-16 code units, and ends a line at a lone "\r" too. So the server passes a place around
// as a pointer or a `StringRef` into the text, and only this class makes positions of those.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_DOCUMENT_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_DOCUMENT_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/LSP/Protocol.h"

namespace opsmith::server {

namespace lsp = llvm::lsp;

class Document {
public:
  Document(lsp::URIForFile uri, std::string text);

  const lsp::URIForFile &getUri() const { return uri; }
  /// The text without its byte order mark. A zero byte follows it, as MLIR's lexer needs.
  llvm::StringRef getSource() const;

  /// A position past the end of its line, or of the text, stands for that end.
  const char *pointerTo(lsp::Position position) const;
  /// `span` is a part of the source.
  lsp::Range rangeOf(llvm::StringRef span) const;
  lsp::Location locationOf(llvm::StringRef span) const { return {uri, rangeOf(span)}; }

private:
  lsp::Position positionOf(const char *pointer) const;

  lsp::URIForFile uri;
  std::string text;
  std::vector<size_t> lineStarts{0};
};

/// Whether a cursor is in the span, or at either of its ends.
inline bool touches(llvm::StringRef span, const char *cursor) {
  return span.begin() <= cursor && cursor <= span.end();
}

/// The text from `begin` up to `end`.
inline llvm::StringRef spanOf(const char *begin, const char *end) {
  return {begin, static_cast<size_t>(end - begin)};
}

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_DOCUMENT_H
