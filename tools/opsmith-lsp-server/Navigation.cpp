// An `@name` is resolved as the compiler does it: in the document, or else among the standard ops.
// Any other name is left to Values.h.
#include "tools/opsmith-lsp-server/Navigation.h"
#include "codegen/common/Programs.h"
#include "codegen/library/Embedded.h"
#include "tools/common/Prefix.h"
#include "tools/opsmith-lsp-server/Symbols.h"
#include "tools/opsmith-lsp-server/Values.h"

using namespace mlir;

namespace opsmith::server {
namespace {

/// The `@name` under the cursor, and what it means.
struct Resolved {
  Symbol symbol;
  /// Parts of the document, or if `isStandard`, of the compiler's own copy of the standard ops.
  SmallVector<Symbol, 0> definitions;
  bool isStandard;
};

} // namespace

static SmallVector<Symbol, 0> definitionsOf(const Symbol &symbol, ArrayRef<Symbol> among) {
  return llvm::filter_to_vector<0>(among, [&](const Symbol &each) { return each.defines(symbol); });
}

static std::optional<Resolved> resolve(const Document &document, const char *cursor) {
  std::vector<Symbol> symbols = findSymbols(document.getSource());
  auto symbol = llvm::find_if(symbols, [&](const Symbol &each) {
    return !each.name.empty() && touches(each.span, cursor);
  });
  if (symbol == symbols.end())
    return std::nullopt;
  if (SmallVector<Symbol, 0> own = definitionsOf(*symbol, symbols); !own.empty())
    return Resolved{*symbol, std::move(own), /*isStandard=*/false};
  return Resolved{*symbol, definitionsOf(*symbol, findStandardSymbols()), /*isStandard=*/true};
}

/// Searches the sources of the standard ops, which an install has and a build folder does not.
static std::vector<lsp::Location> findInstalled(const Symbol &symbol) {
  std::vector<lsp::Location> locations;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(pathInPrefix("share/doc/opsmith/ops"), error), end;
       !error && entry != end; entry.increment(error)) {
    if (!StringRef(entry->path()).ends_with(".mlir"))
      continue;
    std::optional<std::string> text = llvm::expectedToOptional(readFile(entry->path()));
    auto uri = llvm::expectedToOptional(lsp::URIForFile::fromFile(entry->path()));
    if (!text || !uri)
      continue;
    Document file(*uri, *text);
    for (const Symbol &definition : definitionsOf(symbol, findSymbols(file.getSource())))
      locations.push_back(file.locationOf(definition.span));
  }
  return locations;
}

static std::vector<lsp::Location> locateDefinitions(const Document &document,
                                                    const Resolved &resolved) {
  if (resolved.isStandard && !resolved.definitions.empty())
    return findInstalled(resolved.symbol);
  std::vector<lsp::Location> locations;
  for (const Symbol &definition : resolved.definitions)
    locations.push_back(document.locationOf(definition.span));
  return locations;
}

std::vector<lsp::Location> findDefinitions(const Document &document, const char *cursor) {
  if (std::optional<Resolved> resolved = resolve(document, cursor))
    return locateDefinitions(document, *resolved);
  if (std::optional<Named> named = findNamed(document, cursor))
    return {document.locationOf(named->definition)};
  return {};
}

std::vector<lsp::Location> findReferences(const Document &document, const char *cursor,
                                          bool withDefinitions) {
  std::vector<lsp::Location> locations;
  if (std::optional<Resolved> resolved = resolve(document, cursor)) {
    if (withDefinitions)
      locations = locateDefinitions(document, *resolved);
    for (const Symbol &each : findSymbols(document.getSource()))
      if (!each.isDefinition() && each.isSame(resolved->symbol))
        locations.push_back(document.locationOf(each.span));
  } else if (std::optional<Named> named = findNamed(document, cursor)) {
    if (withDefinitions)
      locations.push_back(document.locationOf(named->definition));
    for (StringRef use : named->uses)
      locations.push_back(document.locationOf(use));
  }
  return locations;
}

/// Extends `span` over the lines of comments right above it. A function has no other doc.
static StringRef withCommentAbove(StringRef span, StringRef source) {
  StringRef before = spanOf(source.begin(), span.begin()).rtrim(" \t");
  while (before.consume_back("\r\n") || before.consume_back("\n") || before.consume_back("\r")) {
    StringRef line = before.substr(before.find_last_of("\r\n") + 1);
    if (!line.ltrim().starts_with("//"))
      break;
    span = spanOf(line.begin(), span.end());
    before = before.drop_back(line.size());
  }
  return span;
}

static lsp::Hover showCode(lsp::Range range, StringRef code) {
  lsp::Hover hover(range);
  hover.contents.value = ("```mlir\n" + code + "\n```").str();
  return hover;
}

std::optional<lsp::Hover> findHover(const Document &document, const char *cursor) {
  if (std::optional<Resolved> resolved = resolve(document, cursor)) {
    if (resolved->definitions.empty())
      return std::nullopt;
    StringRef source = resolved->isStandard ? embeddedStandardOps() : document.getSource();
    auto headers = llvm::map_to_vector(resolved->definitions, [&](const Symbol &definition) {
      return withCommentAbove(definition.header, source);
    });
    return showCode(document.rangeOf(resolved->symbol.span), llvm::join(headers, "\n\n"));
  }
  std::optional<Named> named = findNamed(document, cursor);
  if (!named || named->description.empty())
    return std::nullopt;
  return showCode(document.rangeOf(named->underCursor), named->description);
}

std::vector<lsp::DocumentSymbol> findOutline(const Document &document) {
  std::vector<lsp::DocumentSymbol> outline;
  for (const Symbol &symbol : findSymbols(document.getSource()))
    if (symbol.isDefinition() && !symbol.name.empty())
      outline.emplace_back(symbol.name, lsp::SymbolKind::Function, document.rangeOf(symbol.whole),
                           document.rangeOf(symbol.span));
  return outline;
}

} // namespace opsmith::server
