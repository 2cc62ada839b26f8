#include "dialects/formulas/Library.h"
#include "dialects/source/Limits.h"

using namespace mlir;

namespace opsmith::formulas {

/// Searches the text for `opsmith.func`, without parsing it. It skips a match that stands after
/// `//`, or inside a string.
Functions findFunctions(StringRef text) {
  constexpr StringLiteral keyword = "opsmith.func";
  Functions functions;
  bool isInProse = false;
  for (size_t at = 0;
       (at = text.find(keyword)) != StringRef::npos && functions.size() <= mostDefs;) {
    StringRef before = text.take_front(at);
    size_t lineEnd = before.find_last_of("\r\n");
    before = before.substr(lineEnd + 1);
    isInProse =
        (isInProse && lineEnd == StringRef::npos) || before.contains("//") || before.count('"') % 2;
    text = text.substr(at + keyword.size());
    StringRef rest = text.ltrim();
    if (isInProse || !rest.consume_front("@"))
      continue;
    StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    functions.try_emplace(name, rest.drop_front(name.size()));
  }
  return functions;
}

Library &Library::of(MLIRContext *context) {
  return *context->getLoadedDialect<OpsmithDialect>()->getRegisteredInterface<Library>();
}

void Library::add(StringRef source) {
  if (findFunctions(source).empty())
    return;
  for (const auto &[name, text] : findFunctions(sources.emplace_back(source)))
    functions[name] = text;
}

bool Library::takeStep() { return ++steps <= mostLinesOfSource * stepsPerLine; }

} // namespace opsmith::formulas
