// Parses and prints index expressions and subscripts, in infix form.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {
namespace {

/// How tightly each operator binds.
enum Level : uint8_t { OrLevel, AndLevel, NotLevel, CompareLevel, SumLevel, ProductLevel, Primary };

struct Infix {
  ExprKind kind;
  Level level;
  StringLiteral spelling;
};

constexpr Infix infixes[] = {
    {ExprKind::Or, OrLevel, "or"},
    {ExprKind::And, AndLevel, "and"},
    {ExprKind::Eq, CompareLevel, "=="},
    {ExprKind::Lt, CompareLevel, "<"},
    {ExprKind::Le, CompareLevel, "<="},
    {ExprKind::Gt, CompareLevel, ">"},
    {ExprKind::Ge, CompareLevel, ">="},
    {ExprKind::Add, SumLevel, "+"},
    {ExprKind::Sub, SumLevel, "-"},
    {ExprKind::Mul, ProductLevel, "*"},
    {ExprKind::FloorDiv, ProductLevel, "floordiv"},
    {ExprKind::CeilDiv, ProductLevel, "ceildiv"},
    {ExprKind::Mod, ProductLevel, "mod"},
};

} // namespace

//===--- Parsing expressions ----------------------------------------------===//

ParseResult ExprParser::parse(ExprAttr &expr) {
  nodes = 0;
  hasCompared = false;
  return parseInfix(expr, OrLevel);
}

ParseResult ExprParser::parseIndex(ExprAttr &expr) { return parseInfix(expr, SumLevel); }

ParseResult ExprParser::parseList(SmallVectorImpl<ExprAttr> &exprs) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parseItem(exprs.emplace_back()); });
}

ParseResult ExprParser::parseItem(ExprAttr &expr) {
  SMLoc where = parser.getCurrentLocation();
  bool broadcasts = succeeded(parser.parseOptionalKeyword("broadcast"));
  if (failed(broadcasts ? parser.parseStar() : parser.parseOptionalStar()))
    return broadcasts ? failure() : parse(expr);
  return failure(parseName(expr) ||
                 build(expr, where, broadcasts ? ExprKind::BroadcastPack : ExprKind::Pack, {expr}));
}

ParseResult ExprParser::parseName(ExprAttr &operand) {
  Name name;
  if (parser.parseOperand(name, /*allowResultNumber=*/false))
    return failure();
  if (name.name.contains('-'))
    return parser.emitError(name.location)
           << "'" << name.name << "' is read as one name; put spaces around a minus sign";
  operand = operandFor(name);
  return success();
}

ExprAttr ExprParser::operandFor(const Name &name) {
  auto *known = llvm::find_if(names, [&](const Name &other) { return other.name == name.name; });
  ExprAttr operand = ExprAttr::operand(parser.getContext(), known - names.begin());
  if (known == names.end())
    names.push_back(name);
  return operand;
}

ExprAttr ExprParser::sumOf(ExprAttr size) {
  Name name = names[size.getPosition()];
  name.name = parser.getBuilder().getStringAttr(name.name + sumSuffix).getValue();
  return operandFor(name);
}

std::optional<ExprKind> ExprParser::parseOperator(int level) {
  auto orEqual = [&](ExprKind strict, ExprKind loose) {
    return succeeded(parser.parseOptionalEqual()) ? loose : strict;
  };
  if (level == CompareLevel && succeeded(parser.parseOptionalLess()))
    return orEqual(ExprKind::Lt, ExprKind::Le);
  if (level == CompareLevel && succeeded(parser.parseOptionalGreater()))
    return orEqual(ExprKind::Gt, ExprKind::Ge);
  if (level == CompareLevel && succeeded(parser.parseOptionalEqual()))
    return ExprKind::Eq;
  if (level == SumLevel && succeeded(parser.parseOptionalPlus()))
    return ExprKind::Add;
  if (level == SumLevel && succeeded(parser.parseOptionalMinus()))
    return ExprKind::Sub;
  if (level == ProductLevel && succeeded(parser.parseOptionalStar()))
    return ExprKind::Mul;
  for (const Infix &infix : infixes)
    if (infix.level == level && succeeded(parser.parseOptionalKeyword(infix.spelling)))
      return infix.kind;
  return std::nullopt;
}

ParseResult ExprParser::parseInfix(ExprAttr &expr, int level) {
  SMLoc where = parser.getCurrentLocation();
  if ((level == Primary || level == NotLevel) && ++nodes > maxExprNodes)
    return parser.emitError(where)
           << "the expression is too long: the limit is about " << maxExprNodes / 2 << " terms";
  if (level == Primary)
    return parsePrimary(expr);
  if (level == NotLevel && succeeded(parser.parseOptionalKeyword("not")))
    return failure(parseInfix(expr, NotLevel) || build(expr, where, ExprKind::Not, {expr}));
  if (parseInfix(expr, level + 1))
    return failure();
  // `a < b < c` is `a < b and b < c`.
  for (ExprAttr middle;;) {
    where = parser.getCurrentLocation();
    if (StringRef next(where.getPointer(), *where.getPointer() ? 2 : 0);
        llvm::is_contained({"**", "<<"}, next))
      return parser.emitError(where)
             << "'" << next
             << "' can be used in a formula, but not here; for a size, take an index parameter";
    // Only the reader of formulas has these two as tokens.
    bool differs = level == CompareLevel && succeeded(parser.parseOptionalKeyword("!="));
    std::optional<ExprKind> kind = differs ? ExprKind::Eq : parseOperator(level);
    if (level == ProductLevel && !kind && succeeded(parser.parseOptionalKeyword("%")))
      kind = ExprKind::Mod;
    if (!kind)
      return success();
    if (kind == ExprKind::Eq && !differs && failed(parser.parseOptionalEqual()))
      return parser.emitError(where) << "expected '==' to compare";
    hasCompared |= level == CompareLevel;
    ExprAttr rhs, earlier = expr;
    if (parseInfix(rhs, level + 1) || build(expr, where, *kind, {middle ? middle : expr, rhs}) ||
        (differs && build(expr, where, ExprKind::Not, {expr})) ||
        (middle && build(expr, where, ExprKind::And, {earlier, expr})))
      return failure();
    if (level == CompareLevel)
      middle = rhs;
  }
}

ParseResult ExprParser::parseOperands(SmallVectorImpl<ExprAttr> &operands) {
  return failure(parser.parseCommaSeparatedList([&] {
    return parseInfix(operands.emplace_back(), OrLevel);
  }) || parseClosingParen());
}

ParseResult ExprParser::parseClosingParen() {
  SMLoc where = parser.getCurrentLocation();
  return failure(parser.parseRParen() ||
                 checkCommentAfter(parser, where, hasCompared ? Before::Condition : Before::Index));
}

/// MLIR's lexer drops `// 2` as a comment, where a Python user means a division.
ParseResult checkCommentAfter(OpAsmParser &parser, SMLoc lastToken, Before before) {
  StringRef gap(lastToken.getPointer(),
                parser.getCurrentLocation().getPointer() - lastToken.getPointer());
  StringRef comment = gap.take_until([](char c) { return c == '\n' || c == '\r'; });
  comment = comment.substr(comment.find("//"));
  if (comment.empty() || !continuesExpression(comment.drop_front(2), before))
    return success();
  InFlightDiagnostic error = parser.emitError(SMLoc::getFromPointer(comment.begin()))
                             << "'//' starts a comment, but this one reads as a division; write "
                                "'floordiv' to divide, or '///' to keep the comment";
  offerUpgrade(error, "//", "///");
  return error;
}

ParseResult ExprParser::parsePrimary(ExprAttr &expr) {
  SMLoc where = parser.getCurrentLocation();
  bool negated = succeeded(parser.parseOptionalMinus());
  SMLoc digits = parser.getCurrentLocation();
  APInt number;
  if (negated && *parser.getCurrentLocation().getPointer() == '-')
    return parser.emitError(where) << "expected an index expression";
  if (OptionalParseResult parsed = parser.parseOptionalInteger(number); parsed.has_value()) {
    if (failed(*parsed))
      return failure();
    if (negated)
      number = -number.zext(number.getBitWidth() + 1);
    if (!number.isSignedIntN(64))
      return parser.emitError(where) << "the number does not fit in an index";
    expr = ExprAttr::constant(parser.getContext(), number.getSExtValue());
    return checkCommentAfter(parser, digits, hasCompared ? Before::Condition : Before::Index);
  }
  if (negated)
    return failure(parseInfix(expr, Primary) || build(expr, where, ExprKind::Neg, {expr}));

  SmallVector<ExprAttr> operands;
  if (succeeded(parser.parseOptionalLParen())) {
    if (parseOperands(operands))
      return failure();
    expr = operands.front();
    return operands.size() == 1 ? success() : build(expr, where, ExprKind::Factors, operands);
  }
  if (StringRef function; succeeded(parser.parseOptionalKeyword(&function, {"min", "max", "abs"})))
    return failure(parser.parseLParen() || parseOperands(operands) ||
                   build(expr, where, *symbolizeExprKind(function), operands));
  if (succeeded(parser.parseOptionalKeyword("sum"))) {
    if (parser.parseLParen() || parseName(expr) || parseClosingParen())
      return failure();
    expr = sumOf(expr);
    return success();
  }
  if (succeeded(parser.parseOptionalKeyword("at"))) {
    if (!fixed)
      return parser.emitError(where) << "'at' belongs in the subscripts of a map or of a call";
    if (parseName(expr))
      return failure();
    fixed->push_back(expr.getPosition());
    return success();
  }
  if (succeeded(parser.parseOptionalKeyword("each")))
    return parser.emitError(where) << "'each' marks a whole dimension of a list's items";
  if (*where.getPointer() != '%')
    return parser.emitError(where)
           << "expected an index expression"
           << (llvm::isAlpha(*where.getPointer()) ? "; a name starts with '%'"
               : *where.getPointer() == '.'       ? "; any number of dimensions is a pack, *%batch"
                                                  : "");
  return failure(parseName(expr) ||
                 checkCommentAfter(parser, where, hasCompared ? Before::Condition : Before::Index));
}

ParseResult ExprParser::build(ExprAttr &expr, SMLoc where, ExprKind kind,
                              ArrayRef<ExprAttr> operands) {
  expr = parser.getChecked<ExprAttr>(where, parser.getContext(), kind, int64_t{0}, operands);
  return success(static_cast<bool>(expr));
}

SmallVector<OpAsmParser::Argument> argumentsFor(OpAsmParser &parser, ArrayRef<Name> names) {
  return llvm::map_to_vector(names, [&](const Name &name) {
    OpAsmParser::Argument argument;
    argument.ssaName = name;
    argument.type = parser.getBuilder().getIndexType();
    argument.sourceLoc = named(name.name.drop_front(), parser.getEncodedSourceLoc(name.location));
    return argument;
  });
}

//===--- Printing expressions ---------------------------------------------===//

static void printAt(raw_ostream &stream, ExprAttr expr, NamePrinter printName, int level) {
  const Infix *infix = llvm::find_if(infixes, [&](const Infix &i) { return expr.is(i.kind); });
  bool isInfix = infix != std::end(infixes);
  int own = expr.is(ExprKind::Not) ? NotLevel : Primary;
  if ((isInfix ? infix->level : own) < level) {
    printAt(stream << '(', expr, printName, OrLevel);
    stream << ')';
    return;
  }
  if (isInfix) {
    printAt(stream, expr[0], printName, infix->level);
    printAt(stream << ' ' << infix->spelling << ' ', expr[1], printName, infix->level + 1);
    return;
  }
  switch (expr.getKind()) {
  case ExprKind::Constant:
    stream << expr.getValue();
    return;
  case ExprKind::Operand:
    return printName(expr.getPosition());
  case ExprKind::Not:
    return printAt(stream << "not ", expr[0], printName, NotLevel);
  case ExprKind::Neg:
    if (expr[0].is(ExprKind::Operand))
      return printAt(stream << '-', expr[0], printName, Primary);
    stream << '-';
    break;
  case ExprKind::BroadcastPack:
    return printAt(stream << "broadcast *", expr[0], printName, Primary);
  case ExprKind::Pack:
    return printAt(stream << '*', expr[0], printName, Primary);
  case ExprKind::Factors:
    break;
  default:
    stream << stringifyExprKind(expr.getKind());
  }
  llvm::interleaveComma(expr.getOperands(), stream << '(',
                        [&](ExprAttr operand) { printAt(stream, operand, printName, OrLevel); });
  stream << ')';
}

void printExpr(raw_ostream &stream, ExprAttr expr, NamePrinter printName) {
  printAt(stream, expr, printName, OrLevel);
}

void printExprList(raw_ostream &stream, ArrayRef<ExprAttr> exprs, NamePrinter printName) {
  llvm::interleaveComma(exprs, stream << '[',
                        [&](ExprAttr expr) { printExpr(stream, expr, printName); });
  stream << ']';
}

ParseResult parseExpression(OpAsmParser &parser, SmallVectorImpl<Name> &names, ExprAttr &expr) {
  return ExprParser(parser, names).parse(expr);
}

void printExpression(OpAsmPrinter &printer, Operation *, ValueRange values, ExprAttr expr) {
  printExpr(printer.getStream(), expr, [&](unsigned i) { printer << values[i]; });
}

ParseResult parseSubscripts(OpAsmParser &parser, SmallVectorImpl<Name> &names,
                            ArrayAttr &subscripts, SmallVectorImpl<unsigned> *fixed) {
  SmallVector<ExprAttr> exprs;
  SMLoc where = parser.getCurrentLocation();
  if (ExprParser(parser, names, fixed).parseList(exprs))
    return failure();
  if (*parser.getCurrentLocation().getPointer() == '[') {
    if (exprs.size() != 1 || !exprs[0].isIndex())
      return parser.emitError(where) << "a list takes one index, as in %xs[%i][%j, %k]";
    exprs[0] = ExprAttr::node(ExprKind::Item, exprs);
    if (ExprParser(parser, names, fixed).parseList(exprs))
      return failure();
  }
  subscripts = arrayOf(parser.getContext(), exprs);
  return success();
}

void printSubscripts(raw_ostream &stream, ArrayAttr subscripts, NamePrinter printName) {
  SmallVector<ExprAttr> exprs = exprsOf(subscripts);
  bool isListed = !exprs.empty() && exprs[0].is(ExprKind::Item);
  if (isListed)
    printExprList(stream, exprs[0].getOperands(), printName);
  printExprList(stream, ArrayRef(exprs).drop_front(isListed), printName);
}

void printSubscripts(OpAsmPrinter &printer, Operation *, ValueRange values, ArrayAttr subscripts) {
  printSubscripts(printer.getStream(), subscripts, [&](unsigned i) { printer << values[i]; });
}

//===--- Messages and lookahead -------------------------------------------===//

std::string quoted(ParameterAttr tensor) {
  return ("'%" + tensor.getName().getValue() + "'").str();
}

void offerUpgrade(InFlightDiagnostic &error, StringRef written, StringRef meant) {
  Diagnostic &diagnostic = *error.getUnderlyingDiagnostic();
  for (StringRef text : {written, meant})
    diagnostic.getMetadata().emplace_back(
        Attribute(StringAttr::get(diagnostic.getLocation().getContext(), text)));
}

bool startsWithWord(const char *text, StringRef followers) {
  const char *end = text + (*text == '%' || *text == '-');
  while (llvm::isAlnum(*end) || *end == '_' || *end == '.' ||
         (llvm::isDigit(text[*text == '-']) && (*end == '-' || *end == '+') &&
          llvm::toLower(end[-1]) == 'e'))
    ++end;
  while (llvm::isSpace(*end))
    ++end;
  return *end && followers.contains(*end);
}

} // namespace opsmith
