// The syntax of `map`, `scatter` and `load`.
#include "dialects/ir/Syntax.h"

using namespace mlir;

namespace opsmith {

static void printBody(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDictWithKeyword(op->getDiscardableAttrDictionary().getValue());
  (printer << ' ').printRegion(op->getRegion(0), /*printEntryBlockArgs=*/false);
}

static ParseResult parseBody(OpAsmParser &parser, OperationState &state, ArrayRef<Name> axes) {
  Region &region = *state.addRegion();
  if (parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(region, argumentsFor(parser, axes)))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

static ParseResult parseTensor(OpAsmParser &parser, OperationState &state) {
  Name tensor;
  return failure(
      parser.parseOperand(tensor) ||
      parser.resolveOperand(tensor, opsmith::TensorType::get(parser.getContext()), state.operands));
}

ParseResult MapOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<Name> axes;
  SmallVector<Attribute> lists;
  if (parser.parseCommaSeparatedList([&] {
        ArrayAttr subscripts;
        if (parseTensor(parser, state) || parseSubscripts(parser, axes, subscripts))
          return failure();
        lists.push_back(subscripts);
        return success();
      }))
    return failure();
  state.getOrAddProperties<Properties>().subscripts = parser.getBuilder().getArrayAttr(lists);
  return parseBody(parser, state, axes);
}

void MapOp::print(OpAsmPrinter &printer) {
  llvm::interleaveComma(llvm::zip(getOutputs(), getSubscripts()), printer << ' ', [&](auto output) {
    printer << std::get<0>(output);
    printSubscripts(printer, *this, getBody()->getArguments(),
                    cast<ArrayAttr>(std::get<1>(output)));
  });
  printBody(printer, *this);
}

ParseResult ScatterOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SMLoc where = parser.getCurrentLocation();
  StringRef keyword;
  if (failed(parser.parseOptionalKeyword(&keyword)) || !symbolizeCombiner(keyword))
    return parser.emitError(where) << "expected a combiner: set, add, mul, min or max";
  properties.combiner = CombinerAttr::get(parser.getContext(), *symbolizeCombiner(keyword));
  if (parseTensor(parser, state) ||
      (succeeded(parser.parseOptionalKeyword("from")) && parseLiteral(parser, properties.initial)))
    return failure();

  SmallVector<Name> axes, sizes;
  SmallVector<ExprAttr> ranges;
  auto parseRange = [&] {
    return failure(parser.parseOperand(axes.emplace_back(), /*allowResultNumber=*/false) ||
                   parser.parseLess() || parseExpression(parser, sizes, ranges.emplace_back()));
  };
  if (parser.parseKeyword("over") ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseRange) ||
      parser.resolveOperands(sizes, parser.getBuilder().getIndexType(), state.operands))
    return failure();
  properties.ranges = arrayOf(parser.getContext(), ranges);
  return parseBody(parser, state, axes);
}

void ScatterOp::print(OpAsmPrinter &printer) {
  printer << ' ' << stringifyCombiner(getCombiner()) << ' ' << getTarget();
  if (getInitial())
    printer << " from " << literalText(*getInitial());
  SmallVector<ExprAttr> ranges = exprsOf(getRanges());
  llvm::interleaveComma(getBody()->getArguments(), printer << " over (", [&](BlockArgument axis) {
    printExpression(printer << axis << " < ", *this, getIndices(), ranges[axis.getArgNumber()]);
  });
  printBody(printer << ')', *this);
}

ParseResult LoadOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Name> indices, fallback;
  if (parseTensor(parser, state) || parseSubscripts(parser, indices, properties.subscripts))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("else")) &&
      (*parser.getCurrentLocation().getPointer() == '%'
           ? parser.parseOperand(fallback.emplace_back())
           : parseLiteral(parser, properties.literal)))
    return failure();
  Type type;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseColon() ||
      parseElementType(parser, type))
    return failure();
  state.addTypes(type);
  properties.operandSegmentSizes = {1, static_cast<int32_t>(indices.size()),
                                    static_cast<int32_t>(fallback.size())};
  return failure(
      parser.resolveOperands(indices, parser.getBuilder().getIndexType(), state.operands) ||
      parser.resolveOperands(fallback, type, state.operands));
}

void LoadOp::print(OpAsmPrinter &printer) {
  printSubscripts(printer << ' ' << getTensor(), *this, getIndices(), getSubscripts());
  if (getFallback())
    printer << " else " << getFallback();
  if (getLiteral())
    printer << " else " << literalText(*getLiteral());
  printer.printOptionalAttrDict((*this)->getDiscardableAttrDictionary().getValue());
  printer << " : " << typeText(getType());
}

} // namespace opsmith
