// An `@name` is completed from Symbols.h. For anything else, MLIR's parser reads the document up to
// the cursor, and says what it expects there.
#include "tools/opsmith-lsp-server/Completion.h"
#include "dialects/source/Syntax.h"
#include "mlir/AsmParser/CodeComplete.h"
#include "tools/opsmith-lsp-server/Parse.h"
#include "tools/opsmith-lsp-server/Symbols.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith::server {
namespace {

using ItemKind = lsp::CompletionItemKind;

/// Turns what the parser expects into items for the editor.
class Completer : public AsmParserCodeCompleteContext {
public:
  Completer(MLIRContext &context, const char *cursor, StringRef textBefore)
      : AsmParserCodeCompleteContext(SMLoc::getFromPointer(cursor)), context(context),
        textBefore(textBefore) {}

  void completeDialectName(StringRef prefix) override {
    for (StringRef dialect : context.getAvailableDialects())
      list.items.emplace_back(prefix + dialect, ItemKind::Module);
  }
  void completeOperationName(StringRef dialect) override {
    context.getOrLoadDialect(dialect);
    for (RegisteredOperationName op : context.getRegisteredOperations())
      if (op.getDialectNamespace() == dialect)
        list.items.emplace_back(op.stripDialect(), ItemKind::Field);
  }
  void appendSSAValueCompletion(StringRef name, std::string type) override {
    addName(name, ItemKind::Variable).detail = std::move(type);
  }
  void appendBlockCompletion(StringRef name) override { addName(name, ItemKind::Field); }
  void completeExpectedTokens(ArrayRef<StringRef> tokens, bool) override {
    for (StringRef token : tokens)
      list.items.emplace_back(token, ItemKind::Keyword);
  }
  void completeType(const llvm::StringMap<Type> &) override {
    list.items.emplace_back("index", ItemKind::Keyword);
    for (DType dtype : membersOf(dtypes::any))
      list.items.emplace_back(typeText(typeOf(&context, dtype)), ItemKind::Keyword);
  }
  // A source has no use for MLIR's attributes and aliases.
  void completeAttribute(const llvm::StringMap<Attribute> &) override {}
  void completeDialectAttributeOrAlias(const llvm::StringMap<Attribute> &) override {}
  void completeDialectTypeOrAlias(const llvm::StringMap<Type> &) override {}

  lsp::CompletionList list;

private:
  /// An editor would insert the `%` or `^` again after one that was just typed.
  lsp::CompletionItem &addName(StringRef name, ItemKind kind) {
    lsp::CompletionItem &item = list.items.emplace_back(name, kind);
    if (textBefore.ends_with(name.take_front()))
      item.insertText = name.drop_front().str();
    return item;
  }

  MLIRContext &context;
  StringRef textBefore;
};

} // namespace

/// Overloads make one item, and a name of the document hides a standard one.
static lsp::CompletionList listCallees(Symbol::Kind kind, ArrayRef<Symbol> own) {
  lsp::CompletionList list;
  llvm::StringSet<> listed;
  std::vector<Symbol> standard = findStandardSymbols();
  for (const Symbol &each : llvm::concat<const Symbol>(own, standard))
    if (each.isDefinition() && each.kind == kind && !each.name.empty() &&
        listed.insert(each.name).second)
      list.items.emplace_back(each.name, ItemKind::Function).detail = each.header.str();
  return list;
}

lsp::CompletionList findCompletions(const Document &document, const char *cursor) {
  std::vector<Symbol> symbols = findSymbols(document.getSource());
  for (const Symbol &symbol : symbols)
    if (touches(symbol.span.drop_front(), cursor))
      return symbol.isDefinition() ? lsp::CompletionList() : listCallees(symbol.kind, symbols);
  Parse parse;
  Completer completer(parse.getContext(), cursor, spanOf(document.getSource().begin(), cursor));
  // The parser gives up at the cursor, so it is expected to fail.
  (void)parse.run(document, /*state=*/nullptr, &completer);
  return std::move(completer.list);
}

} // namespace opsmith::server
