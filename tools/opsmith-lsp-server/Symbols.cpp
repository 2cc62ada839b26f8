// Splits a source's tokens at the keywords that start definitions, and classifies each part's
// names.
#include "tools/opsmith-lsp-server/Symbols.h"
#include "codegen/library/Embedded.h"
#include "dialects/formulas/Scanner.h"
#include "tools/opsmith-lsp-server/Document.h"

using namespace mlir;

namespace opsmith::server {

std::vector<StringRef> splitTokens(StringRef source) {
  // The scanner skips the comments after a token, but not those before the first.
  while ((source = source.ltrim()).starts_with("//"))
    source = source.substr(source.find_first_of("\r\n"));
  std::vector<StringRef> tokens;
  while (!source.empty())
    tokens.push_back(formulas::Scanner::takeToken(source));
  return tokens;
}

static bool isWord(StringRef token) { return llvm::isAlpha(token[0]) || token[0] == '_'; }

static bool definesOp(StringRef token) {
  return token == "opsmith.def" || token == "opsmith.gradient";
}

/// Beside `opsmith.func`, a printed stage of the pipeline has `func.func` and its like.
static bool definesFunction(StringRef token) { return isWord(token) && token.ends_with(".func"); }

static bool startsDefinition(StringRef token) { return definesOp(token) || definesFunction(token); }

/// The first of the tokens is an `@`.
static Symbol readName(ArrayRef<StringRef> tokens) {
  Symbol symbol;
  symbol.span = tokens[0];
  if (tokens.size() > 1 && tokens[1].begin() == tokens[0].end() &&
      (isWord(tokens[1]) || tokens[1].starts_with("\""))) {
    symbol.name = tokens[1].trim('"');
    symbol.span = spanOf(tokens[0].begin(), tokens[1].end());
  }
  return symbol;
}

/// The text of the tokens up to the first `{`, or up to and with the `}` that closes it. A `}` that
/// closes nothing belongs to a module around the definition.
static StringRef findExtent(ArrayRef<StringRef> tokens, bool withBody) {
  const char *end = tokens[0].end();
  int depth = 0;
  for (StringRef token : tokens) {
    depth += int{token == "{"} - int{token == "}"};
    if (depth < 0 || (depth > 0 && !withBody))
      break;
    end = token.end();
  }
  return spanOf(tokens[0].begin(), end);
}

/// `part` has the tokens of one definition, or those before the first.
static void addSymbols(ArrayRef<StringRef> part, std::vector<Symbol> &symbols) {
  StringRef keyword = part[0];
  // Only words such as `private` stand between a keyword and the name that it defines.
  size_t defined = startsDefinition(keyword) ? part.take_while(isWord).size() : part.size();
  for (size_t i = 0; i < part.size(); ++i) {
    if (part[i] != "@")
      continue;
    Symbol &symbol = symbols.emplace_back(readName(part.drop_front(i)));
    StringRef before = i ? part[i - 1] : "";
    if (i == defined) {
      symbol.kind = definesOp(keyword) ? Symbol::Op : Symbol::Function;
      symbol.isPrivate = before == "private";
      symbol.whole = findExtent(part, /*withBody=*/true);
      symbol.header = findExtent(part, /*withBody=*/false);
    } else {
      // In a `func.func`, `call` is short for `func.call`.
      bool callsOp = before == "opsmith.call" || (before == "call" && keyword != "func.func");
      symbol.isDifferentiated = before == "of";
      symbol.kind = callsOp || symbol.isDifferentiated ? Symbol::Op : Symbol::Function;
    }
  }
}

std::vector<Symbol> findSymbols(StringRef source) {
  std::vector<StringRef> tokens = splitTokens(source);
  std::vector<Symbol> symbols;
  for (ArrayRef<StringRef> rest = tokens; !rest.empty();) {
    size_t length = 1 + rest.drop_front().take_until(startsDefinition).size();
    addSymbols(rest.take_front(length), symbols);
    rest = rest.drop_front(length);
  }
  return symbols;
}

std::vector<Symbol> findStandardSymbols() {
  std::vector<Symbol> symbols = findSymbols(embeddedStandardOps());
  llvm::erase_if(symbols,
                 [](const Symbol &each) { return !each.isDefinition() || each.isPrivate; });
  return symbols;
}

} // namespace opsmith::server
