#include "compiler/frontend/Source.h"
#include "dialects/analysis/Overloads.h"
#include "dialects/source/Limits.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace opsmith {

/// Takes a comment, a string, a word or one other character off the text.
static StringRef takeToken(StringRef &text) {
  auto isInWord = [](char c) { return llvm::isAlnum(c) || StringRef("%_$.#!").contains(c); };
  size_t length =
      text.starts_with("->") ? 2 : std::max<size_t>(text.take_while(isInWord).size(), 1);
  if (text.starts_with("//"))
    length = text.find_first_of("\r\n");
  if (text.starts_with("\"")) {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    ++length;
  }
  StringRef token = text.take_front(length);
  text = text.substr(token.size());
  return token;
}

// Estimates how deeply the parser would recurse. A `<` after a word opens a type, and any other is
// an operator. Each minus sign in a row, as in `---%x`, counts as a bracket too.
llvm::Error checkText(StringRef text, StringRef name) {
  if (text.size() > mostSourceMegabytes << 20)
    return llvm::createStringError(llvm::formatv(
        "'{0}' is larger than {1} MB, the most that a source may be", name, mostSourceMegabytes));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return llvm::createStringError("'" + name + "' is in UTF-16; save it as UTF-8");
  SmallVector<char> open;
  size_t signs = 0;
  StringRef previous = "(";
  for (StringRef left = text; !left.empty();) {
    StringRef token = takeToken(left);
    char c = token.front();
    if (llvm::isSpace(c) || token.starts_with("//"))
      continue;
    bool opensType = c == '<' && (llvm::isAlpha(previous.front()) ||
                                  StringRef("#!(").contains(previous.front()));
    bool closes = StringRef(")]}").contains(c);
    while (closes && !open.empty() && open.back() == '<')
      open.pop_back();
    if (opensType || StringRef("([{").contains(c))
      open.push_back(c);
    else if (!open.empty() && (closes || (c == '>' && open.back() == '<')))
      open.pop_back();
    signs = token == "-" ? signs + 1 : 0;
    if (open.size() + signs > mostOpenBrackets)
      return llvm::createStringError(
          llvm::formatv("line {0} of '{1}' is nested in more than {2} brackets",
                        text.drop_back(left.size()).count('\n') + 1, name, mostOpenBrackets));
    previous = token;
  }
  return llvm::Error::success();
}

/// The promises to callers hold only for code that the compiler derives, so a source may not use
/// the lower levels of the dialect, or any other dialect.
static LogicalResult checkOps(ModuleOp parsed) {
  size_t defs = 0;
  WalkResult result = parsed.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    if (!op->hasTrait<SourceOp>())
      return op->emitError() << "'" << op->getName() << "' cannot be used in an op's source";
    if (op->getParentOp() == parsed && !isa<DefOp, FunctionOp, GradientOp>(op))
      return op->emitError() << "expected 'opsmith.def', 'opsmith.func' or 'opsmith.gradient'";
    if (op->getParentOp() == parsed && ++defs > mostDefs)
      return op->emitError() << "a source may have at most " << mostDefs << " defs and functions";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static LogicalResult checkNames(ModuleOp parsed, ModuleOp earlier) {
  llvm::StringMap<SmallVector<DefOp, 1>> known;
  for (DefOp def : earlier.getOps<DefOp>())
    known[def.getDefName()].push_back(def);
  for (DefOp def : parsed.getOps<DefOp>()) {
    if (def.getDefName().contains('.'))
      return def.emitError() << "an op's name cannot hold a dot";
    auto &others = known[def.getDefName()];
    if (!others.empty() && others[0]->getParentOp() == earlier)
      return def.emitError()
                 .append("'", def.getDefName(), "' is defined twice; overloads must share a file")
                 .attachNote(others[0].getLoc())
             << "the first is here";
    if (others.size() == mostOverloads)
      return def.emitError() << "an op may have at most " << mostOverloads << " overloads";
    if (!others.empty() && failed(verifyOverload(def)))
      return failure();
    others.push_back(def);
  }
  for (GradientOp declaration : parsed.getOps<GradientOp>())
    if (StringRef name = declaration.getDefName(); name.contains('.'))
      return declaration.emitError() << "an op's name cannot hold a dot";
    else if (!known.try_emplace(name).second)
      return declaration.emitError() << "'" << name << "' is defined twice";
  return success();
}

LogicalResult admitSource(ModuleOp parsed, ModuleOp earlier, Inliner &inliner) {
  return success(succeeded(checkOps(parsed)) && succeeded(verify(parsed)) &&
                 succeeded(checkNames(parsed, earlier)) && succeeded(inliner.run(parsed, earlier)));
}

} // namespace opsmith
