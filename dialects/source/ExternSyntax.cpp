// The syntax of `extern`.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {
namespace {

/// An argument, as far as it has been parsed.
struct PassedDraft {
  Passing passing = Passing::Size;
  int value = -1, number = -1;
  SmallVector<ExprAttr> exprs;
  Type type;
  Attribute literal;
};

class ExternParser {
public:
  ExternParser(OpAsmParser &parser, OperationState &state)
      : parser(parser), b(parser.getBuilder()), state(state),
        properties(state.getOrAddProperties<ExternOp::Properties>()) {}
  ParseResult parse();

private:
  ParseResult parseSymbols();
  ParseResult parsePassed();
  ParseResult parseAfterKeyword(PassedDraft &draft);
  ParseResult parseTensors(PassedDraft &draft);
  ParseResult parseTexts(PassedDraft &draft);
  ParseResult parseScalar(PassedDraft &draft);
  ParseResult parseClauses();
  ParseResult parseValue(Type type);
  bool accept(StringRef keyword) { return succeeded(parser.parseOptionalKeyword(keyword)); }
  const char *next() { return parser.getCurrentLocation().getPointer(); }

  OpAsmParser &parser;
  Builder &b;
  OperationState &state;
  ExternOp::Properties &properties;
  SmallVector<Attribute> passed;
  SmallVector<Name> indices;
};

} // namespace

ParseResult ExternParser::parse() {
  if (parseSymbols() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] { return parsePassed(); }))
    return failure();
  if (succeeded(parser.parseOptionalArrow())) {
    properties.returns = b.getUnitAttr();
    if (parsePassed())
      return failure();
  }
  properties.passed_list = b.getArrayAttr(passed);
  if (parseClauses())
    return failure();
  properties.operandSegmentSizes = {static_cast<int32_t>(state.operands.size()),
                                    static_cast<int32_t>(indices.size())};
  return parser.resolveOperands(indices, b.getIndexType(), state.operands);
}

/// `"name"`, or `T [f32 "sname", f64 "dname"]`.
ParseResult ExternParser::parseSymbols() {
  SmallVector<Attribute> symbols;
  SmallVector<DType> dtypes;
  auto parseSymbol = [&] {
    std::string symbol;
    ParseResult parsed = parser.parseString(&symbol);
    symbols.push_back(b.getStringAttr(symbol));
    return parsed;
  };
  auto parsePair = [&]() -> ParseResult {
    Type dtype;
    if (parseDType(parser, dtype))
      return failure();
    dtypes.push_back(*dtypeOf(dtype));
    return parseSymbol();
  };
  Type selector;
  if (*next() == '"' ? failed(parseSymbol())
                     : parseElementType(parser, selector) ||
                           parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parsePair))
    return failure();
  properties.selector = selector ? TypeAttr::get(selector) : TypeAttr();
  properties.symbols = b.getArrayAttr(symbols);
  properties.dtypes = b.getDenseI32ArrayAttr(dtypes);
  return success();
}

ParseResult ExternParser::parsePassed() {
  PassedDraft draft;
  ParseResult parsed = success();
  if (StringRef word;
      succeeded(parser.parseOptionalKeyword(&word, {"in", "overwrite", "inout", "out", "leading",
                                                    "scratch", "workspace", "length", "status"}))) {
    draft.passing = *symbolizePassing(word);
    parsed = parseAfterKeyword(draft);
  } else if (*next() == '"') {
    parsed = parseTexts(draft);
  } else if (startsWithWord(next(), ":") ||
             (llvm::isDigit(*next()) && next()[strspn(next(), "0123456789")] == '.')) {
    parsed = parseScalar(draft);
  } else {
    parsed = failure(ExprParser(parser, indices).parse(draft.exprs.emplace_back()) ||
                     (accept("as") && parseDType(parser, draft.type)));
  }
  DTypeSet only = dtypes::any;
  if (failed(parsed) || (accept("only") && parseDTypes(parser, only)))
    return failure();
  passed.push_back(b.getAttr<PassedAttr>(draft.passing, draft.value, draft.number,
                                         dtypes::any & ~only, arrayOf(b.getContext(), draft.exprs),
                                         draft.type, draft.literal));
  return success();
}

ParseResult ExternParser::parseAfterKeyword(PassedDraft &draft) {
  if (draft.passing <= Passing::Into)
    return parseTensors(draft);
  if (draft.passing == Passing::Scratch || draft.passing == Passing::Workspace)
    return failure(parseElementType(parser, draft.type) ||
                   ((draft.passing == Passing::Scratch || *next() == '[') &&
                    ExprParser(parser, indices).parseList(draft.exprs)));
  if (draft.passing != Passing::Status)
    return success();
  StringRef kind;
  std::string message;
  if (failed(parser.parseOptionalKeyword(&kind, {"value", "linalg"})))
    return parser.emitError(parser.getCurrentLocation())
           << "expected a kind of failure, 'value' or 'linalg', and a message";
  if (parser.parseString(&message))
    return failure();
  draft.number = static_cast<int>(*symbolizeFailure(kind));
  draft.literal = b.getStrArrayAttr({message});
  return success();
}

/// `%a`, or after `in`, `%a into %b`. Either may go on with `rank 2`.
ParseResult ExternParser::parseTensors(PassedDraft &draft) {
  Type type = b.getType<opsmith::TensorType>();
  draft.value = static_cast<int>(state.operands.size());
  if (parseValue(type))
    return failure();
  if (draft.passing == Passing::In && accept("into")) {
    draft.passing = Passing::Into;
    if (parseValue(type))
      return failure();
  }
  uint8_t rank = 0;
  if (!accept("rank"))
    return success();
  if (parser.parseInteger(rank))
    return failure();
  draft.number = rank;
  return success();
}

/// `"A"`, or `"A" if %n > 0 else "S"`.
ParseResult ExternParser::parseTexts(PassedDraft &draft) {
  std::string first, second;
  draft.passing = Passing::Text;
  if (parser.parseString(&first) ||
      (accept("if") && (ExprParser(parser, indices).parse(draft.exprs.emplace_back()) ||
                        parser.parseKeyword("else") || parser.parseString(&second))))
    return failure();
  draft.literal =
      draft.exprs.empty() ? b.getStrArrayAttr({first}) : b.getStrArrayAttr({first, second});
  return success();
}

/// `%alpha : T`, or `0.5 : T`.
ParseResult ExternParser::parseScalar(PassedDraft &draft) {
  Name name;
  draft.passing = Passing::Scalar;
  if ((*next() == '%' ? parser.parseOperand(name) : parseLiteral(parser, draft.literal)) ||
      parser.parseColon() || parseElementType(parser, draft.type))
    return failure();
  if (draft.literal)
    return success();
  draft.value = static_cast<int>(state.operands.size());
  return parser.resolveOperand(name, draft.type, state.operands);
}

ParseResult ExternParser::parseValue(Type type) {
  Name name;
  return failure(parser.parseOperand(name) || parser.resolveOperand(name, type, state.operands));
}

ParseResult ExternParser::parseClauses() {
  std::optional<bool> isColumnMajor;
  std::optional<Threading> threading;
  Type integer = b.getI32Type();
  llvm::StringMap<StringRef> said;
  for (StringRef word; succeeded(
           parser.parseOptionalKeyword(&word, {"from", "fortran", "integer", "row_major",
                                               "column_major", "serial", "threaded", "skip"}));) {
    StringRef subject = word.ends_with("major")    ? "layout"
                        : symbolizeThreading(word) ? "threads"
                                                   : word;
    if (auto [earlier, isNew] = said.try_emplace(subject, word); !isNew)
      return parser.emitError(parser.getNameLoc())
             << "'" << word << "' cannot follow '" << earlier->second << "'";
    if (word == "from" && accept("lapack")) {
      properties.lapack = properties.fortran = b.getUnitAttr();
      threading = threading.value_or(Threading::Threaded);
    } else if (std::string library; word == "from") {
      if (failed(parser.parseOptionalString(&library)))
        return parser.emitError(parser.getCurrentLocation())
               << "expected 'lapack', or a library's file in quotes";
      properties.library = b.getStringAttr(library);
    } else if (word == "skip") {
      if (parser.parseKeyword("if") || ExprParser(parser, indices).parse(properties.skip))
        return failure();
    } else if (word == "fortran") {
      properties.fortran = b.getUnitAttr();
    } else if (word.ends_with("major")) {
      isColumnMajor = word == "column_major";
    } else if (word != "integer") {
      threading = symbolizeThreading(word);
    } else if (parseDType(parser, integer)) {
      return failure();
    }
  }
  if (isColumnMajor.value_or(static_cast<bool>(properties.fortran)))
    properties.column_major = b.getUnitAttr();
  properties.integer = TypeAttr::get(integer);
  properties.threading = b.getAttr<ThreadingAttr>(threading.value_or(Threading::Safe));
  return success();
}

ParseResult ExternOp::parse(OpAsmParser &parser, OperationState &state) {
  return ExternParser(parser, state).parse();
}

//===--- Printing ---------------------------------------------------------===//

static void printPassed(OpAsmPrinter &printer, ExternOp op, PassedAttr passed) {
  SmallVector<ExprAttr> exprs = passed.getExprs();
  Value value = passed.getValue() < 0 ? Value() : op.getValues()[passed.getValue()];
  if (passed.getPassing() <= Passing::Status)
    printer << stringifyPassing(passed.is(Passing::Into) ? Passing::In : passed.getPassing());
  if (passed.isTensor()) {
    printer << ' ' << value;
    if (passed.is(Passing::Into))
      printer << " into " << op.getTarget(passed);
    if (passed.getNumber() >= 0)
      printer << " rank " << passed.getNumber();
  } else if (passed.is(Passing::Scratch) || passed.is(Passing::Workspace)) {
    printer << ' ' << typeText(passed.getType());
    if (passed.is(Passing::Scratch) || !exprs.empty())
      printSubscripts(printer, op, op.getIndices(), passed.getExprList());
  } else if (passed.is(Passing::Status)) {
    printer << ' ' << stringifyFailure(static_cast<Failure>(passed.getNumber())) << ' ';
    printer.printString(passed.getTexts()[0]);
  } else if (passed.is(Passing::Size)) {
    printExpression(printer, op, op.getIndices(), exprs[0]);
    if (passed.getType())
      printer << " as " << passed.getType();
  } else if (passed.is(Passing::Scalar)) {
    (value ? printer << value : printer << literalText(passed.getLiteral()))
        << " : " << typeText(passed.getType());
  } else if (passed.is(Passing::Text)) {
    printer.printString(passed.getTexts()[0]);
    for (ExprAttr condition : exprs) {
      printExpression(printer << " if ", op, op.getIndices(), condition);
      (printer << " else ").printString(passed.getTexts()[1]);
    }
  }
  if (passed.getSkipped())
    printDTypes(printer << " only ", op.getContext(), dtypes::any & ~passed.getSkipped());
}

void ExternOp::print(OpAsmPrinter &printer) {
  if (std::optional<Type> selector = getSelector()) {
    llvm::interleaveComma(llvm::zip(getDtypes(), getSymbols()),
                          printer << ' ' << typeText(*selector) << " [", [&](auto pair) {
                            printer << typeOf(getContext(), std::get<0>(pair)) << ' '
                                    << std::get<1>(pair);
                          });
    printer << ']';
  } else {
    printer << ' ' << getSymbols()[0];
  }
  auto all = llvm::to_vector(getPassedList().getAsRange<PassedAttr>());
  llvm::interleaveComma(ArrayRef(all).drop_back(getReturns()), printer << " (",
                        [&](PassedAttr passed) { printPassed(printer, *this, passed); });
  printer << ')';
  if (getReturns())
    printPassed(printer << " -> ", *this, all.back());
  if (getLibrary())
    printer << " from " << getLibraryAttr();
  printer << (getLapack() ? " from lapack" : getFortran() ? " fortran" : "");
  if (getColumnMajor() != getFortran())
    printer << (getColumnMajor() ? " column_major" : " row_major");
  if (!getInteger().isSignlessInteger(32))
    printer << " integer " << getInteger();
  if (getThreading() != (getLapack() ? Threading::Threaded : Threading::Safe))
    printer << ' ' << stringifyThreading(getThreading());
  if (getSkip())
    printExpression(printer << " skip if ", *this, getIndices(), *getSkip());
}

} // namespace opsmith
