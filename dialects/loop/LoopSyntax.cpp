// The syntax of `loop`, `contract` and `scratch`.
#include "dialects/loop/LoopSyntax.h"

using namespace mlir;

namespace opsmith {

ParseResult parsePlacement(OpAsmParser &parser, SmallVectorImpl<Name> &names, ArrayAttr &dims,
                           ExprAttr &offset) {
  return failure(
      parseSubscripts(parser, names, dims) ||
      (succeeded(parser.parseOptionalKeyword("at")) && parseExpression(parser, names, offset)));
}

void printPlacement(OpAsmPrinter &printer, Operation *op, ValueRange values, ArrayAttr dims,
                    ExprAttr offset) {
  printSubscripts(printer, op, values, dims);
  if (offset)
    printExpression(printer << " at ", op, values, offset);
}

namespace {

struct ParsedAxes {
  SmallVector<Name> names, indices;
  SmallVector<ExprAttr> lows, highs;
};

} // namespace

/// `(%b < *%batch, %i < %n, %j = %i to %n)`
static ParseResult parseAxes(OpAsmParser &parser, ParsedAxes &axes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    ExprAttr &low = axes.lows.emplace_back(ExprAttr::constant(parser.getContext(), 0));
    return failure(parser.parseOperand(axes.names.emplace_back(), /*allowResultNumber=*/false) ||
                   (succeeded(parser.parseOptionalEqual())
                        ? parseExpression(parser, axes.indices, low) || parser.parseKeyword("to")
                        : static_cast<bool>(parser.parseLess())) ||
                   ExprParser(parser, axes.indices).parseItem(axes.highs.emplace_back()));
  });
}

template <typename Op>
static void printAxes(OpAsmPrinter &printer, Op op, ArrayRef<BlockArgument> axes) {
  SmallVector<ExprAttr> lows = exprsOf(op.getLows()), highs = exprsOf(op.getHighs());
  llvm::interleaveComma(axes, printer << '(', [&](BlockArgument axis) {
    ExprAttr low = lows[axis.getArgNumber()];
    if (!low.isConstant(0))
      printExpression(printer << axis << " = ", op, op.getIndices(), low);
    printExpression(low.isConstant(0) ? printer << axis << " < " : printer << " to ", op,
                    op.getIndices(), highs[axis.getArgNumber()]);
  });
  printer << ')';
}

/// `from (%zero) : f32`, or `from (%state = %first) : f32`.
static ParseResult parseInits(OpAsmParser &parser, OperationState &state,
                              SmallVectorImpl<Name> &carried) {
  SmallVector<Name> inits;
  SMLoc where = parser.getCurrentLocation();
  auto parseInit = [&]() -> ParseResult {
    if (parser.parseOperand(inits.emplace_back()))
      return failure();
    if (failed(parser.parseOptionalEqual()))
      return success();
    carried.push_back(inits.back());
    return parser.parseOperand(inits.back());
  };
  return failure(parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseInit) ||
                 parser.parseColonTypeList(state.types) ||
                 parser.resolveOperands(inits, state.types, where, state.operands));
}

ParseResult LoopOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  auto &properties = state.getOrAddProperties<Properties>();
  ParsedAxes axes;
  SmallVector<Attribute> kinds;
  for (StringRef keyword;
       succeeded(parser.parseOptionalKeyword(&keyword, {"parallel", "reduce", "sequential"}));) {
    if (parseAxes(parser, axes))
      return failure();
    kinds.resize(axes.names.size(), builder.getAttr<AxisKindAttr>(*symbolizeAxisKind(keyword)));
  }
  SmallVector<Name> carried;
  if ((succeeded(parser.parseOptionalKeyword("cost")) &&
       parseExpression(parser, axes.indices, properties.cost)) ||
      parser.resolveOperands(axes.indices, builder.getIndexType(), state.operands) ||
      (succeeded(parser.parseOptionalKeyword("from")) && parseInits(parser, state, carried)) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  properties.kinds = builder.getArrayAttr(kinds);
  properties.lows = arrayOf(parser.getContext(), axes.lows);
  properties.highs = arrayOf(parser.getContext(), axes.highs);
  properties.operandSegmentSizes = {static_cast<int32_t>(axes.indices.size()),
                                    static_cast<int32_t>(state.types.size())};

  SmallVector<OpAsmParser::Argument> arguments = argumentsFor(parser, axes.names);
  for (auto [argument, type] : llvm::zip(argumentsFor(parser, carried), state.types))
    arguments.emplace_back(argument).type = type;
  Region &body = *state.addRegion(), &combine = *state.addRegion();
  if (parser.parseRegion(body, arguments))
    return failure();
  if (body.empty())
    body.emplaceBlock();
  return succeeded(parser.parseOptionalKeyword("combine")) ? parser.parseRegion(combine)
                                                           : success();
}

void LoopOp::print(OpAsmPrinter &printer) {
  for (ArrayRef<BlockArgument> left = getAxes(); !left.empty();) {
    AxisKind kind = getKind(left[0].getArgNumber());
    ArrayRef<BlockArgument> alike =
        left.take_while([&](BlockArgument axis) { return getKind(axis.getArgNumber()) == kind; });
    printAxes(printer << ' ' << stringifyAxisKind(kind), *this, alike);
    left = left.drop_front(alike.size());
  }
  if (getCost())
    printExpression(printer << " cost ", *this, getIndices(), *getCost());
  if (getNumResults()) {
    llvm::interleaveComma(llvm::seq(getNumResults()), printer << " from (", [&](unsigned number) {
      if (!getCarried().empty())
        printer << getCarried()[number] << " = ";
      printer << getInits()[number];
    });
    printer << ") : " << getResultTypes();
  }
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(), {getKindsAttrName(), getLowsAttrName(), getHighsAttrName(),
                            getCostAttrName(), getOperandSegmentSizeAttr()});
  (printer << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
  if (isReduction())
    (printer << " combine ").printRegion(getCombine());
}

ParseResult ContractOp::parse(OpAsmParser &parser, OperationState &state) {
  ParsedAxes axes;
  if (parseAxes(parser, axes) ||
      parser.resolveOperands(axes.indices, parser.getBuilder().getIndexType(), state.operands) ||
      parser.parseColonType(state.types.emplace_back()))
    return failure();
  auto &properties = state.getOrAddProperties<Properties>();
  properties.lows = arrayOf(parser.getContext(), axes.lows);
  properties.highs = arrayOf(parser.getContext(), axes.highs);
  return parser.parseRegion(*state.addRegion(), argumentsFor(parser, axes.names));
}

void ContractOp::print(OpAsmPrinter &printer) {
  printAxes(printer << ' ', *this, getBody()->getArguments());
  (printer << " : " << getType() << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

} // namespace opsmith
