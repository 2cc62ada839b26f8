// Searches the `AsmParserState` in which MLIR's parser records each definition and its uses.
#include "tools/opsmith-lsp-server/Values.h"
#include "dialects/source/Syntax.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "tools/opsmith-lsp-server/Parse.h"

using namespace mlir;

namespace opsmith::server {

static StringRef textOf(SMRange range) {
  return spanOf(range.Start.getPointer(), range.End.getPointer());
}

/// The op's regions and long constants are left out.
static std::string printGenerically(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().printGenericOpForm().skipRegions().elideLargeElementsAttrs());
  return text;
}

std::optional<Named> findNamed(const Document &document, const char *cursor) {
  Parse parse;
  AsmParserState state;
  bool hasOps = succeeded(parse.run(document, &state));

  std::optional<Named> found;
  // Only `describe` may look at ops, since a failed parse has erased them.
  auto consider = [&](const AsmParserState::SMDefinition &entry,
                      function_ref<std::string()> describe) {
    if (found || !entry.loc.isValid())
      return;
    std::vector<StringRef> uses;
    llvm::append_range(uses, llvm::map_range(entry.uses, textOf));
    StringRef definition = textOf(entry.loc);
    auto use = llvm::find_if(uses, [&](StringRef each) { return touches(each, cursor); });
    if (use != uses.end() || touches(definition, cursor))
      found = {use != uses.end() ? *use : definition, definition, uses, hasOps ? describe() : ""};
  };
  auto withType = [](const AsmParserState::SMDefinition &entry, Value value) {
    return (textOf(entry.loc) + " : " + typeText(value.getType())).str();
  };

  for (const auto &op : state.getOpDefs()) {
    for (const auto &group : op.resultGroups)
      consider(group.definition,
               [&] { return withType(group.definition, op.op->getResult(group.startIndex)); });
    // An op's name stands for its results. A cursor on one of their uses has been found above.
    AsmParserState::SMDefinition name(op.loc);
    for (const auto &group : op.resultGroups)
      name.uses.append(group.definition.uses);
    consider(name, [&] { return printGenerically(op.op); });
  }
  for (const auto &block : state.getBlockDefs()) {
    for (auto [number, argument] : llvm::enumerate(block.arguments))
      consider(argument, [&] { return withType(argument, block.block->getArgument(number)); });
    // An entry block has no label, and is recorded at its region's brace.
    if (textOf(block.definition.loc).starts_with("^"))
      consider(block.definition, [&] { return textOf(block.definition.loc).str(); });
  }
  for (const auto &alias : state.getAttributeAliasDefs())
    consider(alias.definition, [&] { return llvm::formatv("{0}", alias.value).str(); });
  for (const auto &alias : state.getTypeAliasDefs())
    consider(alias.definition, [&] { return llvm::formatv("{0}", alias.value).str(); });
  return found;
}

} // namespace opsmith::server
