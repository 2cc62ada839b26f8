// The syntax and the verifier of `call`. What depends on the callee is checked when it is inlined.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {
namespace {

class CallParser {
public:
  explicit CallParser(OpAsmParser &parser) : parser(parser) {}

  ParseResult parseArguments(ArrayAttr &arguments) {
    SmallVector<Attribute> all;
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                       [&] { return parseArgument(all); }))
      return failure();
    arguments = parser.getBuilder().getArrayAttr(all);
    return success();
  }

  SmallVector<Value> values;
  SmallVector<Name> indices;

private:
  ParseResult parseArgument(SmallVectorImpl<Attribute> &all);
  ParseResult parseNamed(int &value, SmallVectorImpl<ExprAttr> &exprs);
  char peek() { return *parser.getCurrentLocation().getPointer(); }

  OpAsmParser &parser;
};

} // namespace

ParseResult CallParser::parseArgument(SmallVectorImpl<Attribute> &all) {
  StringAttr name;
  Attribute literal;
  int value = -1;
  SmallVector<ExprAttr> exprs;
  if (StringRef word;
      peek() != '%' && startsWithWord(parser.getCurrentLocation().getPointer(), "=")) {
    if (parser.parseKeyword(&word) || parser.parseEqual())
      return failure();
    name = parser.getBuilder().getStringAttr(word);
  }
  bool isAlone = startsWithWord(parser.getCurrentLocation().getPointer(), ",):[");
  ParseResult parsed = success();
  if (peek() == '[')
    parsed = ExprParser(parser, indices).parseList(exprs);
  else if (!isAlone)
    parsed = ExprParser(parser, indices).parse(exprs.emplace_back());
  else if (peek() == '%')
    parsed = parseNamed(value, exprs);
  else
    parsed = parseLiteral(parser, literal);
  if (failed(parsed))
    return failure();
  all.push_back(ArgumentAttr::get(parser.getContext(), name, value, literal, exprs));
  return success();
}

/// `%x`, `%x[at %b]`, `%alpha : T` or `%n : index`.
ParseResult CallParser::parseNamed(int &value, SmallVectorImpl<ExprAttr> &exprs) {
  Name name;
  Type type = opsmith::TensorType::get(parser.getContext());
  if (parser.parseOperand(name))
    return failure();
  SMLoc where = parser.getCurrentLocation();
  if (SmallVector<unsigned> fixed; peek() == '[') {
    if (ExprParser(parser, indices, &fixed).parseList(exprs))
      return failure();
    if (fixed.size() != exprs.size())
      return parser.emitError(where) << "a call takes a tensor at axes of a 'for', as in %x[at %b]";
  } else if (succeeded(parser.parseOptionalColon()) && parseElementType(parser, type)) {
    return failure();
  }
  if (type.isIndex()) {
    exprs.push_back(ExprAttr::operand(parser.getContext(), indices.size()));
    indices.push_back(name);
    return success();
  }
  value = static_cast<int>(values.size());
  return parser.resolveOperand(name, type, values);
}

ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  CallParser call(parser);
  properties.outputs = parser.getBuilder().getArrayAttr({});
  if (parser.parseSymbolName(properties.callee) || call.parseArguments(properties.inputs) ||
      (succeeded(parser.parseOptionalArrow()) && call.parseArguments(properties.outputs)))
    return failure();
  state.addOperands(call.values);
  properties.operandSegmentSizes = {static_cast<int32_t>(call.values.size()),
                                    static_cast<int32_t>(call.indices.size())};
  return parser.resolveOperands(call.indices, parser.getBuilder().getIndexType(), state.operands);
}

static void printArgument(OpAsmPrinter &printer, CallOp call, ArgumentAttr argument) {
  ArrayRef<ExprAttr> exprs = argument.getExprs();
  if (argument.getName())
    printer << argument.getName().getValue() << " = ";
  if (argument.getLiteral()) {
    printer << literalText(argument.getLiteral());
  } else if (argument.getValue() >= 0) {
    Value value = call.getValues()[argument.getValue()];
    printer << value;
    if (!isa<opsmith::TensorType>(value.getType()))
      printer << " : " << typeText(value.getType());
    if (!exprs.empty())
      printExprList(printer.getStream(), exprs,
                    [&](unsigned i) { printer << "at " << call.getIndices()[i]; });
  } else if (exprs.size() == 1) {
    printExpression(printer, call, call.getIndices(), exprs[0]);
    printer << (exprs[0].is(ExprKind::Operand) ? " : index" : "");
  } else {
    printExprList(printer.getStream(), exprs, [&](unsigned i) { printer << call.getIndices()[i]; });
  }
}

void CallOp::print(OpAsmPrinter &printer) {
  auto printAll = [&](ArrayAttr arguments) {
    llvm::interleaveComma(arguments.getAsRange<ArgumentAttr>(), printer << '(',
                          [&](ArgumentAttr argument) { printArgument(printer, *this, argument); });
    printer << ')';
  };
  (printer << ' ').printSymbolName(getCallee());
  printAll(getInputs());
  if (!getOutputs().empty()) {
    printer << " -> ";
    printAll(getOutputs());
  }
}

LogicalResult CallOp::verify() {
  auto def = (*this)->getParentOfType<DefOp>();
  for (ArgumentAttr argument :
       llvm::concat<ArgumentAttr>(llvm::to_vector(getInputs().getAsRange<ArgumentAttr>()),
                                  llvm::to_vector(getOutputs().getAsRange<ArgumentAttr>()))) {
    if (!def || argument.getValue() >= std::ssize(getValues()) ||
        !isa_and_present<IntegerAttr, FloatAttr>(argument.getLiteral()) != !argument.getLiteral())
      return emitError() << "an argument does not match the call's operands";
    bool isSubscript = argument.getValue() >= 0;
    for (ExprAttr expr : argument.getExprs()) {
      if (isSubscript ? !expr.is(ExprKind::Operand) : !expr.isIndex())
        return emitError() << "expected an index expression, or an axis after 'at'";
      for (unsigned position : expr.getPositions()) {
        auto index = position < getIndices().size()
                         ? dyn_cast<BlockArgument>(getIndices()[position])
                         : BlockArgument();
        if (!index || (index.getOwner() != def.getBody()) != isSubscript)
          return emitError() << (isSubscript
                                     ? "'at' takes an axis of a 'for' or a loop around the call"
                                     : "an index that is passed to an op must be made of sizes");
      }
    }
  }
  return success();
}

} // namespace opsmith
