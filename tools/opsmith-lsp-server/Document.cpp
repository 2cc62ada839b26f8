// Converts between pointers into UTF-8 text and an editor's positions.
#include "tools/opsmith-lsp-server/Document.h"

using namespace mlir;

namespace opsmith::server {

/// The UTF-16 code units of the character that this byte starts, or 0 if it continues one.
static int unitsOf(char byte) {
  int leadingOnes = llvm::countl_one(static_cast<uint8_t>(byte));
  if (leadingOnes == 1)
    return 0;
  return leadingOnes == 4 ? 2 : 1;
}

Document::Document(lsp::URIForFile uri, std::string contents)
    : uri(std::move(uri)), text(std::move(contents)) {
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
      lineStarts.push_back(i + 1);
}

StringRef Document::getSource() const {
  StringRef source = text;
  source.consume_front("\xEF\xBB\xBF");
  return source;
}

const char *Document::pointerTo(lsp::Position position) const {
  if (position.line < 0 || position.line >= std::ssize(lineStarts))
    return getSource().end();
  StringRef line = StringRef(text).substr(lineStarts[position.line]);
  line = line.take_front(line.find_first_of("\r\n"));
  const char *pointer = line.begin();
  for (int units = 0; pointer != line.end(); ++pointer) {
    units += unitsOf(*pointer);
    if (units > position.character)
      break;
  }
  return std::max(pointer, getSource().begin());
}

lsp::Position Document::positionOf(const char *pointer) const {
  size_t offset = pointer - text.data();
  auto lineStart = std::prev(llvm::upper_bound(lineStarts, offset));
  lsp::Position position(static_cast<int>(lineStart - lineStarts.begin()));
  for (char byte : StringRef(text).slice(*lineStart, offset))
    position.character += unitsOf(byte);
  return position;
}

lsp::Range Document::rangeOf(StringRef span) const {
  return {positionOf(span.begin()), positionOf(span.end())};
}

} // namespace opsmith::server
