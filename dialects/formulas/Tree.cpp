#include "dialects/formulas/Tree.h"
#include "dialects/source/Limits.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {
namespace {

/// How tightly each operator binds.
enum Level : uint8_t { Or, And, Not, Compare, BitOr, BitXor, BitAnd, Shift, Sum, Product, Power };

struct Infix {
  StringLiteral text;
  Level level;
};

/// A longer operator comes before the one that it starts with.
constexpr Infix infixes[] = {
    {"or", Or},           {"and", And},     {"<<", Shift},   {">>", Shift},  {"==", Compare},
    {"!=", Compare},      {"<=", Compare},  {">=", Compare}, {"<", Compare}, {">", Compare},
    {"|", BitOr},         {"^", BitXor},    {"&", BitAnd},   {"+", Sum},     {"-", Sum},
    {"**", Power},        {"*", Product},   {"/", Product},  {"%", Product}, {"floordiv", Product},
    {"ceildiv", Product}, {"mod", Product},
};

} // namespace

const Node *Node::findClause(StringRef keyword) const {
  auto found = llvm::find_if(clauses, [&](const Node &clause) { return clause.text == keyword; });
  return found == clauses.end() ? nullptr : &*found;
}

bool Node::mentions(StringRef name) const {
  return text == name || llvm::any_of(llvm::concat<const Node>(operands, clauses),
                                      [&](const Node &part) { return part.mentions(name); });
}

/// Increments `depth`, and reports a formula that is nested too deeply. The caller must decrement
/// it again.
bool TreeParser::descend() {
  if (++depth > 3 * mostOpenBrackets) {
    scanner.claim();
    scanner.emitError(scanner.getCurrentLocation())
        << "the formula is nested more than " << mostOpenBrackets << " deep";
  }
  return scanner.isOk();
}

bool TreeParser::atStatement() const {
  if (brackets || !scanner.startsLine())
    return false;
  StringRef text = scanner.rest();
  // The condition of a statement may have an `else` of its own: `if %x[%i - 1] else 0 > 0 {`.
  StringRef line = text.take_until([](char c) { return c == '\n' || c == '\r' || c == '"'; });
  if (line.split("//").first.contains('{'))
    return true;
  for (int open = 0; !text.empty();) {
    StringRef token = Scanner::takeToken(text);
    open += int{token == "(" || token == "["} - int{token == ")" || token == "]"};
    if (token == "{" || (open <= 0 && (token == "else" || token == "}")))
      return token == "{";
  }
  return false;
}

Node TreeParser::parse() {
  llvm::scope_exit ascend([&] { --depth; });
  if (!descend())
    return {};
  llvm::SaveAndRestore outside(isInCondition, false);
  Node first = parseInfix(Or);
  if (scanner.peekWord() != "if" || atStatement())
    return first;
  Node node{Node::Conditional, scanner.getCurrentLocation()};
  scanner.accept("if");
  node.operands.push_back(std::move(first));
  node.operands.push_back(parseCondition());
  if (succeeded(scanner.parseKeyword("else", ", as in 'a if condition else b'")))
    node.operands.push_back(parse());
  return node;
}

std::vector<Node> TreeParser::parseSeveral() {
  std::vector<Node> nodes;
  do
    nodes.push_back(parse());
  while (scanner.accept(","));
  return nodes;
}

Node TreeParser::parseCondition() {
  llvm::SaveAndRestore inside(isInCondition, true);
  return parseInfix(Or);
}

StringRef TreeParser::peekOperator(int &level) const {
  for (StringRef other : {"->", "&&", "||", "/*"})
    if (scanner.at(other))
      return {};
  for (const Infix &infix : infixes)
    if (llvm::isAlpha(infix.text[0]) ? scanner.peekWord() == infix.text
                                     : scanner.at(infix.text) && scanner.peekName().empty()) {
      level = infix.level;
      return infix.text;
    }
  return {};
}

/// Operators of one level make one node, so a long sum is not a deep tree.
Node TreeParser::parseInfix(int level) {
  llvm::scope_exit ascend([&] { --depth; });
  if (!descend())
    return {};
  Node node;
  if (SMLoc where = scanner.getCurrentLocation(); level <= Not && scanner.acceptWord("not")) {
    node = {Node::Unary, where, "not"};
    node.operands.push_back(parseInfix(Not));
  } else {
    node = parseUnary();
  }
  for (int own = 0, previous = -1;; previous = own) {
    StringRef text = peekOperator(own);
    if (text.empty() || own < level)
      return node;
    if (own != previous) {
      Node chain{own == Compare ? Node::Comparison : Node::Chain, node.where};
      chain.operands.push_back(std::move(node));
      node = std::move(chain);
    }
    node.operators.push_back({text, scanner.getCurrentLocation()});
    scanner.accept(text);
    node.operands.push_back(parseInfix(own == Power ? Power : own + 1));
  }
}

Node TreeParser::parseUnary() {
  SMLoc where = scanner.getCurrentLocation();
  for (StringRef sign : {"-", "+", "~"})
    if (scanner.accept(sign)) {
      Node node{Node::Unary, where, sign};
      node.operands.push_back(parseInfix(Power));
      return node;
    }
  if (scanner.at("!") && !scanner.at("!="))
    scanner.emitError(where, "write 'not'");
  Node node = parsePrimary();
  // A formula may go on after a comment, so the comment is judged by its own words.
  if (scanner.isOk())
    (void)checkCommentAfter(scanner, SMLoc::getFromPointer(scanner.getPlace().previousEnd),
                            scanner.isClaimed() ? Before::Formula : Before::Index);
  // A word before a name is a misspelt explicit op, as in `sqtr %x`, and is reported as that.
  if (StringRef next = scanner.peekName(); !next.empty() && node.kind != Node::Word &&
                                           !scanner.startsLine() &&
                                           (brackets || scanner.isClaimed()) && !atAssignment())
    scanner.emitError(scanner.getCurrentLocation())
        << "expected an operator before '" << next
        << "'; for a remainder, write 'mod', or '%' with a space after it";
  if (scanner.at("?"))
    (void)scanner.refuse("an operator");
  return node;
}

/// Whether the next name starts another statement on the same line.
bool TreeParser::atAssignment() const {
  StringRef text = scanner.rest();
  Scanner::takeToken(text);
  StringRef line = text.take_until([](char c) { return c == '\n' || c == '\r'; });
  return !brackets && !llvm::isDigit(scanner.peekName()[1]) && line.contains('=');
}

void TreeParser::parseList(Delimiter delimiter, std::vector<Node> &items) {
  llvm::SaveAndRestore inside(brackets, brackets + 1);
  (void)scanner.parseCommaSeparatedList(delimiter, [&] {
    // `at` only points out that an axis is not new.
    scanner.acceptWord("at");
    if (scanner.at(":") || scanner.at("..."))
      scanner.emitError(scanner.getCurrentLocation(), "there are no slices; name an axis");
    items.push_back(parse());
    return success();
  });
}

Node TreeParser::parsePrimary() {
  Node node{Node::Missing, scanner.getCurrentLocation()};
  if (StringAttr name;
      scanner.atNumber() || scanner.peekWord() == "inf" || scanner.peekWord() == "nan") {
    if (succeeded(parseLiteral(scanner, node.literal)))
      node.kind = Node::Number;
  } else if (succeeded(scanner.parseOptionalSymbolName(name))) {
    node.kind = Node::Call;
    node.text = name;
    if (scanner.at("(") || !brackets)
      parseList(Delimiter::Paren, node.operands);
    else
      node.kind = Node::Word;
  } else if (scanner.at("(")) {
    parseList(Delimiter::Paren, node.operands);
    if (node.operands.size() == 1)
      return std::move(node.operands[0]);
    node.kind = Node::Tuple;
  } else if (scanner.at("[")) {
    node.kind = Node::List;
    parseList(Delimiter::Square, node.operands);
  } else if (!scanner.peekWord().empty()) {
    return parseWord();
  } else if (scanner.peekName().empty()) {
    (void)scanner.refuse("a formula");
  } else {
    Node named = parseNamed();
    StringRef after = scanner.rest();
    if (named.kind != Node::Element || isInCondition || Scanner::takeToken(after) != "else" ||
        Scanner::takeToken(after) == "skip")
      return named;
    scanner.accept("else");
    node.kind = Node::Otherwise;
    node.operands.push_back(std::move(named));
    node.operands.push_back(parseInfix(Power));
  }
  return node;
}

Node TreeParser::parseNamed() {
  Name name;
  if (scanner.parseOperand(name))
    return {};
  Node node{scanner.at("[") ? Node::Element : Node::Name, name.location, name.name};
  if (node.kind == Node::Element)
    parseList(Delimiter::Square, node.operands);
  if (!scanner.at("["))
    return node;
  if (node.operands.size() != 1)
    scanner.emitError(node.where, "a list takes one index, as in %xs[%i][%j, %k]");
  node.hasItem = true;
  parseList(Delimiter::Square, node.operands);
  return node;
}

Node TreeParser::parseWord() {
  Node node{Node::Word, scanner.getCurrentLocation(), scanner.peekWord()};
  bool isType = scanner.at("real<") || scanner.at("complex<") || node.text == "index" ||
                node.text == "i1" || node.text.starts_with("ui") || parseDType(node.text) ||
                (llvm::isUpper(node.text[0]) && node.text != "True" && node.text != "False");
  if (!isType) {
    scanner.accept(node.text);
    if (scanner.at("(") && (brackets || !scanner.startsLine())) {
      node.kind = Node::Builtin;
      parseArguments(node);
    }
  } else if (succeeded(parseElementType(scanner, node.type))) {
    node.kind = scanner.at("(") ? Node::Conversion : Node::TypeName;
    if (node.kind == Node::Conversion)
      parseList(Delimiter::Paren, node.operands);
  }
  return node;
}

void TreeParser::parseRanges(std::vector<Node> &clauses) {
  Node ranges{Node::Clause, scanner.getCurrentLocation(), "for"};
  while (scanner.acceptWord("for") ||
         (!ranges.operands.empty() && scanner.accept(",") && !scanner.at(")"))) {
    ranges.operands.push_back(parseCondition());
    if (scanner.peekWord() == "in")
      scanner.emitError(scanner.getCurrentLocation(),
                        "write a range as %i < %n, or as 1 <= %i < %n");
    if (StringRef after = scanner.rest();
        !brackets && Scanner::takeToken(after) == "for" && scanner.startsLine())
      break;
  }
  if (ranges.operands.empty())
    return;
  clauses.push_back(std::move(ranges));
  if (scanner.peekWord() != "if" || atStatement())
    return;
  Node &filter = clauses.emplace_back(Node{Node::Clause, scanner.getCurrentLocation(), "if"});
  scanner.accept("if");
  filter.operands.push_back(parseCondition());
}

/// `(a, b)`, `(a for %i < %n if c)` or `(a, b along reversed %i by @f from 1, 0)`
void TreeParser::parseArguments(Node &call) {
  llvm::SaveAndRestore inside(brackets, brackets + 1);
  scanner.accept("(");
  while (scanner.isOk() && !scanner.at(")")) {
    call.operands.push_back(parse());
    if (!scanner.accept(","))
      break;
  }
  parseRanges(call.clauses);
  for (StringRef keyword;
       succeeded(scanner.parseOptionalKeyword(&keyword, {"along", "by", "from"}));) {
    if (keyword == "along" && scanner.acceptWord("reversed"))
      call.clauses.push_back({Node::Clause, call.where, "reversed"});
    call.clauses.push_back({Node::Clause, scanner.getCurrentLocation(), keyword, parseSeveral()});
  }
  (void)scanner.expect(")");
}

} // namespace opsmith::formulas
