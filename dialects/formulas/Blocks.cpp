// Tells the statements of a block apart, and reads `for`, `if`, `yield`, `check` and `print`.
#include "dialects/formulas/Reader.h"
#include "dialects/formulas/Spelling.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith::formulas {

void Reader::readBlock() {
  SMLoc open = getCurrentLocation();
  if (expect("{"))
    return;
  while (isOk() && !accept("}")) {
    Block *block = b.getBlock();
    if (rest().empty() ||
        llvm::is_contained({"opsmith.def", "opsmith.func", "opsmith.gradient"}, peekWord()))
      emitError(open, "this brace is never closed");
    else if (returned || (!block->empty() && block->back().hasTrait<OpTrait::IsTerminator>()))
      (void)refuse("'}' after 'yield', 'put' or 'return'");
    else if (accept(";"))
      claim();
    else
      descend(getCurrentLocation(), [&] { readStatement(); });
  }
}

void Reader::readStatement() {
  SMLoc where = getCurrentLocation();
  if (!peekName().empty())
    return readAssignment();
  if (at("opsmith."))
    accept("opsmith.");
  StringRef word = peekWord(), after = rest();
  takeToken(after);
  if (word == "for")
    return readFor();
  if (word == "map")
    return readMap();
  if (word == "scatter")
    return readScatter();
  if (word == "put")
    return readPut();
  if (word == "yield")
    return readYield();
  if (word == "check")
    return readCheck();
  if (word == "print")
    return readPrint();
  // The loop level has a `loop` too, whose ranges come after their kind.
  if (word == "loop" &&
      (after.starts_with("(") || after.starts_with("reversed") || after.starts_with("%")))
    return readLoop();
  if (word == "while")
    return readWhile();
  if (word == "if")
    return readIf();
  if (word == "return" && !activeCalls.empty() && scopes.back().kind == Scope::Function) {
    accept(word);
    Terms values = evaluateAll(trees.parseSeveral());
    returned = std::move(values);
    return;
  }
  if (atExplicitOp())
    return readExplicitOp({});
  if (word.empty() || word.contains('.') || word == "loc") {
    (void)refuse("a statement, or '}'");
    return;
  }
  claim();
  InFlightDiagnostic error = emitError(where);
  if (word == "return")
    error << "'return' can only be the last line of a function; an op writes to its results, and a "
             "map ends in 'yield'";
  else if (word == "break" || word == "continue")
    error << "there is no '" << word
          << "'; use 'while', or put the rest of the block under an 'if'";
  else if (after.starts_with("=") || after.starts_with("["))
    error << "a name starts with '%': write '%" << word << "'";
  else if (word == "let" || word == "require")
    error << "'" << word << "' belongs to the signature, before the '{'";
  else
    error << "'" << word << "' starts no statement"
          << suggest(word, {"for", "loop", "while", "if", "map", "scatter", "put", "yield", "check",
                            "print", "call", "extern"});
}

/// `(%i < %n, %j <= %i)`
std::vector<Node> Reader::readRanges() {
  std::vector<Node> ranges;
  if (!at("(")) {
    claim();
    (void)refuse("ranges in parentheses, such as (%i < %n)");
  }
  (void)parseCommaSeparatedList(Delimiter::Paren, [&] {
    ranges.push_back(trees.parseCondition());
    return success();
  });
  // A range with a load, a call, a conversion or a conditional is beyond MLIR's parser.
  std::function<bool(const Node &)> isExplicit = [&](const Node &node) {
    return !llvm::is_contained({Node::Element, Node::Call, Node::Conversion, Node::Conditional},
                               node.kind) &&
           node.clauses.empty() && llvm::all_of(node.operands, isExplicit);
  };
  if (!llvm::all_of(ranges, isExplicit))
    claim();
  return ranges;
}

void Reader::readFor() {
  SMLoc where = getCurrentLocation();
  accept("for");
  nest(
      readRanges(), Scope::Independent, [&](bool) { return createFor(where); },
      [&] { readBlock(); });
  forgetLoads();
}

/// Both branches run, each with its loads and stores masked. A name that they give different values
/// then has the one that the condition selects.
void Reader::readIf() {
  claim();
  SMLoc where = getCurrentLocation();
  accept("if");
  Term condition = evaluate(trees.parse());
  auto readBranch = [&](const Term &holds, function_ref<void()> read) {
    return within(Scope::Plain, [&] { under(holds, where, read); });
  };
  Scope then = readBranch(condition, [&] { readBlock(); });
  Scope otherwise = readBranch(terms.negate(condition, where), [&] {
    if (!acceptWord("else"))
      return;
    if (peekWord() == "if")
      descend(where, [&] { readIf(); });
    else
      readBlock();
  });
  llvm::SetVector<StringRef> names(llvm::from_range, then.names.keys());
  names.insert_range(otherwise.names.keys());
  for (StringRef name : names) {
    auto valueIn = [&](const Scope &branch) {
      const auto *found = branch.names.find(name);
      return found == branch.names.end() ? find(name) : &found->second;
    };
    const Term *first = valueIn(then), *second = valueIn(otherwise);
    if (first && second && first->kind != Term::Array && second->kind != Term::Array)
      assign(name, terms.select(condition, *first, *second, where), where);
  }
}

/// `yield %a, %b : T, T`, or `yield` and formulas.
void Reader::readYield() {
  SMLoc where = getCurrentLocation();
  accept("yield");
  std::vector<Node> nodes = trees.parseSeveral();
  SmallVector<Type> types;
  if (!at(":") || llvm::any_of(nodes, [](const Node &node) { return node.kind != Node::Name; }))
    claim();
  Terms yielded = evaluateAll(nodes);
  if (accept(":") && succeeded(parseElementTypes(*this, types))) {
    if (types.size() != yielded.size())
      emitError(where, "expected a dtype for each value");
    for (auto [term, type] : llvm::zip(yielded, types))
      term = Term(terms.coerce(term, type, where));
  }
  Operation *parent = b.getBlock()->getParentOp();
  if ((parent && !isa<MapOp>(parent)) || scopes.back().kind != Scope::Independent)
    emitError(where, "'yield' ends a 'map' or a 'reduce'; elsewhere, assign with '='");
  if (!isOk())
    return;
  YieldOp::create(b, locate(where),
                  parent ? coerceForTargets(mapTargets, yielded)
                         : llvm::map_to_vector(yielded, [&](const Term &term) {
                             return terms.settle(term, where);
                           }));
}

/// `check %x[%i] > 0, value "..." in batch (%b)`
void Reader::readCheck() {
  SMLoc where = getCurrentLocation();
  accept("check");
  Node test = trees.parse();
  if (test.kind != Node::Name)
    claim();
  Term holds = evaluate(test);
  if (mask)
    holds = terms.join(ExprKind::Or, terms.negate(Term(mask), where), holds, where);
  StringRef kind;
  std::string message;
  SmallVector<Name> names;
  SmallVector<Value> batch;
  if (expect(",") ||
      (failed(parseOptionalKeyword(&kind, {"value", "linalg"})) &&
       refuse("a kind of failure, 'value' or 'linalg', before the message")) ||
      parseString(&message))
    return;
  bool inBatch = acceptWord("in");
  if (inBatch && (parseKeyword("batch") || parseOperandList(names, Delimiter::Paren) ||
                  resolveOperands(names, b.getIndexType(), batch)))
    return;
  Value condition = terms.coerce(holds, b.getI1Type(), where);
  CheckOp::create(b, locate(where), condition, *symbolizeFailure(kind), message, inBatch, batch);
}

/// `print("row", %i, "has", %total)`, or the explicit op, whose text is followed by `values`.
void Reader::readPrint() {
  SMLoc where = getCurrentLocation();
  Place start = getPlace();
  accept("print");
  if (std::string text; succeeded(parseOptionalString(&text)) && peekWord() == "values") {
    goTo(start);
    readExplicitOp({});
    auto print = isOk() ? cast<PrintOp>(b.getBlock()->back()) : PrintOp();
    if (print && mask)
      emitError(where, "under an 'if', write print(...) as a formula");
    return;
  }
  goTo(start);
  accept("print");
  claim();
  if (!at("(")) {
    (void)refuse("texts and values in parentheses, as in print(\"x =\", %x)");
    return;
  }
  std::string separator = " ";
  SmallVector<std::string> parts;
  SmallVector<Value> values;
  (void)parseCommaSeparatedList(Delimiter::Paren, [&] {
    if (std::string text; succeeded(parseOptionalString(&text))) {
      parts.push_back(escapeMessage(text));
    } else if (acceptWord("sep")) {
      if (!accept("=") || failed(parseOptionalString(&separator)))
        (void)refuse("a text to put between the items, as in sep=\"\"");
    } else {
      SMLoc place = getCurrentLocation();
      values.push_back(terms.settle(evaluate(trees.parse()), place));
      parts.emplace_back("{}");
    }
    return success();
  });
  if (isOk())
    PrintOp::create(b, locate(where), llvm::join(parts, escapeMessage(separator)), values, mask);
}

} // namespace opsmith::formulas
