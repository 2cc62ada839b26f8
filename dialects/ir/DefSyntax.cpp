// The syntax of a def's signature. Names may be used before they are declared, so the parser
// numbers each at its first mention, and makes it that argument of the body.
#include "dialects/ir/Syntax.h"

using namespace mlir;

namespace opsmith {
namespace {

class DefParser {
public:
  explicit DefParser(OpAsmParser &parser)
      : parser(parser), context(parser.getContext()), exprs(parser, names) {}

  ParseResult parse(OperationState &state);

private:
  ParseResult parseVariable();
  ParseResult parseDType(Type &type);
  ParseResult parseParameter(bool isResult);
  ParseResult parseIndexDefault(size_t count, Attribute &fallback);
  ParseResult parseClauses();
  ParseResult parseText(std::string &text, StringRef separator);

  OpAsmParser &parser;
  MLIRContext *context;
  SmallVector<Name> names;
  ExprParser exprs;
  DenseMap<unsigned, Type> types; // of the names that are not sizes
  SmallVector<Attribute> variables, parameters, clauses;
  std::optional<std::string> doc;
};

} // namespace

ParseResult DefParser::parse(OperationState &state) {
  using Delimiter = AsmParser::Delimiter;
  auto &properties = state.getOrAddProperties<DefOp::Properties>();
  if (parser.parseSymbolName(properties.sym_name) ||
      parser.parseCommaSeparatedList(Delimiter::OptionalLessGreater,
                                     [&] { return parseVariable(); }) ||
      parser.parseCommaSeparatedList(Delimiter::Paren, [&] { return parseParameter(false); }))
    return failure();
  if (succeeded(parser.parseOptionalArrow()) &&
      parser.parseCommaSeparatedList(Delimiter::Paren, [&] { return parseParameter(true); }))
    return failure();
  if (parseClauses() || parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();

  Builder &builder = parser.getBuilder();
  properties.names = builder.getStrArrayAttr(
      llvm::map_to_vector(names, [](const Name &name) { return name.name.drop_front(); }));
  properties.variable_list = builder.getArrayAttr(variables);
  properties.parameter_list = builder.getArrayAttr(parameters);
  properties.clause_list = builder.getArrayAttr(clauses);
  if (doc)
    properties.doc = builder.getStringAttr(*doc);
  SmallVector<OpAsmParser::Argument> arguments = argumentsFor(parser, names);
  for (auto [position, type] : types)
    arguments[position].type = type;
  return parser.parseRegion(*state.addRegion(), arguments);
}

ParseResult DefParser::parseDType(Type &type) {
  SMLoc where = parser.getCurrentLocation();
  if (parseElementType(parser, type))
    return failure();
  if (!dtypeOf(type))
    return parser.emitError(where) << "'" << typeText(type) << "' is not a dtype";
  return success();
}

/// `T: float = f32`, or `T: [f32, f64]`.
ParseResult DefParser::parseVariable() {
  StringRef name, className;
  if (parser.parseKeyword(&name) || parser.parseColon())
    return failure();
  SMLoc where = parser.getCurrentLocation();
  DTypeSet allowed = 0;
  if (succeeded(parser.parseOptionalKeyword(&className))) {
    for (const dtypes::Class &known : dtypes::classes)
      if (known.name == className)
        allowed = known.members;
    if (!allowed) {
      InFlightDiagnostic error = parser.emitError(where) << "expected a list of dtypes, or one of ";
      llvm::interleaveComma(dtypes::classes, error, [&](auto known) { error << known.name; });
      return error;
    }
  } else if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
               Type member;
               if (parseDType(member))
                 return failure();
               allowed |= 1U << *dtypeOf(member);
               return success();
             })) {
    return failure();
  }
  Type fallback;
  if (succeeded(parser.parseOptionalEqual()) && parseDType(fallback))
    return failure();
  variables.push_back(
      TypeVariableAttr::get(context, StringAttr::get(context, name), allowed, fallback));
  return success();
}

ParseResult DefParser::parseParameter(bool isResult) {
  Name name;
  Type type;
  if (parser.parseOperand(name, /*allowResultNumber=*/false) || parser.parseColon())
    return failure();
  bool isInOut = !isResult && succeeded(parser.parseOptionalKeyword("inout"));
  SMLoc where = parser.getCurrentLocation();
  if (parseElementType(parser, type))
    return failure();
  bool hasDims = *parser.getCurrentLocation().getPointer() == '[';
  bool isTensor = hasDims && !type.isIndex();
  if ((isResult || isInOut) && !isTensor)
    return parser.emitError(where)
           << (isResult ? "a result" : "an inout parameter") << " must be a tensor, such as T[%n]";

  // A list of indices is no value in the body: its items are.
  int argument = -1;
  SmallVector<ExprAttr> dims;
  if (!type.isIndex() || !hasDims) {
    auto *known = llvm::find_if(names, [&](const Name &other) { return other.name == name.name; });
    argument = static_cast<int>(known - names.begin());
    if (known == names.end())
      names.push_back(name);
    if (type.isIndex())
      dims.push_back(ExprAttr::operand(context, argument));
    else
      types[argument] = isTensor ? opsmith::TensorType::get(context) : type;
  }
  if (hasDims && exprs.parseList(dims))
    return failure();

  ParameterKind kind = ParameterKind::Scalar;
  if (type.isIndex())
    kind = hasDims ? ParameterKind::Indices : ParameterKind::Index;
  else if (isResult)
    kind = ParameterKind::Result;
  else if (isTensor)
    kind = isInOut ? ParameterKind::InOut : ParameterKind::Input;

  Attribute fallback;
  where = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalEqual()) &&
      (type.isIndex() ? parseIndexDefault(dims.size(), fallback) : parseLiteral(parser, fallback)))
    return failure();
  parameters.push_back(parser.getChecked<ParameterAttr>(
      where, context, StringAttr::get(context, name.name.drop_front()), kind, argument, type,
      arrayOf(context, dims), fallback));
  return success(static_cast<bool>(parameters.back()));
}

/// One expression for all items, or `[a, b]`.
ParseResult DefParser::parseIndexDefault(size_t count, Attribute &fallback) {
  SmallVector<ExprAttr> items;
  if (*parser.getCurrentLocation().getPointer() == '[') {
    if (exprs.parseList(items))
      return failure();
  } else {
    ExprAttr each;
    if (exprs.parse(each))
      return failure();
    items.assign(count, each);
  }
  fallback = arrayOf(context, items);
  return success();
}

/// One string or several.
ParseResult DefParser::parseText(std::string &text, StringRef separator) {
  if (parser.parseString(&text))
    return failure();
  for (std::string more; succeeded(parser.parseOptionalString(&more));)
    text.append(separator).append(more);
  return success();
}

ParseResult DefParser::parseClauses() {
  if (succeeded(parser.parseOptionalKeyword("doc")) && parseText(doc.emplace(), "\n"))
    return failure();
  for (StringRef keyword; succeeded(parser.parseOptionalKeyword(&keyword, {"let", "require"}));) {
    ExprAttr target, expr;
    std::string message;
    if (keyword == "let") {
      if (exprs.parseName(target) || parser.parseEqual() || exprs.parse(expr))
        return failure();
      clauses.push_back(ClauseAttr::get(context, static_cast<int>(target.getValue()), expr, {}));
    } else {
      if (exprs.parse(expr) || parser.parseComma() || parseText(message, ""))
        return failure();
      clauses.push_back(ClauseAttr::get(context, -1, expr, StringAttr::get(context, message)));
    }
  }
  return success();
}

ParseResult DefOp::parse(OpAsmParser &parser, OperationState &state) {
  return DefParser(parser).parse(state);
}

//===--- Printing ---------------------------------------------------------===//

static void printVariable(OpAsmPrinter &printer, TypeVariableAttr variable) {
  printer << variable.getName().getValue() << ": ";
  const auto *known = llvm::find_if(
      dtypes::classes, [&](auto known) { return known.members == variable.getAllowed(); });
  if (known != std::end(dtypes::classes)) {
    printer << known->name;
  } else {
    llvm::interleaveComma(membersOf(variable.getAllowed()), printer << '[',
                          [&](DType dtype) { printer << typeOf(variable.getContext(), dtype); });
    printer << ']';
  }
  if (variable.getFallback())
    printer << " = " << variable.getFallback();
}

static void printType(raw_ostream &stream, ParameterAttr parameter, NamePrinter printName) {
  stream << (parameter.is(ParameterKind::InOut) ? "inout " : "")
         << typeText(parameter.getElementType());
  if (parameter.isTensor() || parameter.is(ParameterKind::Indices))
    printExprList(stream, parameter.getDims(), printName);
}

static void printDefault(raw_ostream &stream, ParameterAttr parameter, NamePrinter printName) {
  if (!parameter.holdsIndices()) {
    stream << literalText(parameter.getFallback());
    return;
  }
  SmallVector<ExprAttr> items = exprsOf(parameter.getFallback());
  if (llvm::all_equal(items))
    printExpr(stream, items.front(), printName);
  else
    printExprList(stream, items, printName);
}

void DefOp::print(OpAsmPrinter &printer) {
  raw_ostream &stream = printer.getStream();
  auto printName = [&](unsigned i) { printer << getBody()->getArgument(i); };
  auto printParameters = [&](bool results) {
    auto listed = llvm::filter_to_vector(getParameters(), [&](ParameterAttr parameter) {
      return parameter.is(ParameterKind::Result) == results;
    });
    if (results && listed.empty())
      return;
    llvm::interleaveComma(listed, stream << (results ? " -> (" : "("), [&](ParameterAttr each) {
      if (each.getArgument() < 0)
        stream << '%' << each.getName().getValue();
      else
        printName(each.getArgument());
      printType(stream << ": ", each, printName);
      if (each.getFallback())
        printDefault(stream << " = ", each, printName);
    });
    stream << ')';
  };
  auto startClause = [&](StringRef keyword) {
    printer.printNewline();
    stream << "    " << keyword;
  };

  (printer << ' ').printSymbolName(getSymName());
  if (!getVariables().empty()) {
    llvm::interleaveComma(getVariables(), printer << '<',
                          [&](TypeVariableAttr variable) { printVariable(printer, variable); });
    printer << '>';
  }
  printParameters(false);
  printParameters(true);
  if (getDoc()) {
    startClause("doc");
    for (StringRef line : llvm::split(*getDoc(), '\n'))
      (printer << ' ').printString(line);
  }
  for (ClauseAttr clause : getClauses()) {
    startClause(clause.isLet() ? "let " : "require ");
    if (clause.isLet())
      printer << getBody()->getArgument(clause.getTarget()) << " = ";
    printExpr(stream, clause.getExpr(), printName);
    if (!clause.isLet())
      (printer << ", ").printString(clause.getMessage());
  }
  printer.printOptionalAttrDictWithKeyword((*this)->getDiscardableAttrDictionary().getValue());
  (printer << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

template <typename Subject>
static std::string textOf(DefOp def, Subject subject,
                          void (*print)(raw_ostream &, Subject, NamePrinter)) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  print(stream, subject, [&](unsigned i) { stream << def.getArgumentName(i); });
  return text;
}

std::string DefOp::describe(ExprAttr expr) { return textOf(*this, expr, printExpr); }

std::string DefOp::describeType(ParameterAttr parameter) {
  return textOf(*this, parameter, printType);
}

std::string DefOp::describeDefault(ParameterAttr parameter) {
  return textOf(*this, parameter, printDefault);
}

} // namespace opsmith
