// The syntax of statements, and of `reduce`, `iterate`, `temp` and `load`.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

static void printBody(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDictWithKeyword(op->getDiscardableAttrDictionary().getValue());
  (printer << ' ').printRegion(op->getRegion(0), /*printEntryBlockArgs=*/false);
}

static ParseResult parseBody(OpAsmParser &parser, OperationState &state, ArrayRef<Name> axes,
                             ArrayRef<Name> carried = {}) {
  SmallVector<OpAsmParser::Argument> arguments = argumentsFor(parser, axes);
  for (auto [argument, type] : llvm::zip(argumentsFor(parser, carried), state.types))
    arguments.emplace_back(argument).type = type;
  Region &region = *state.addRegion();
  if (parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(region, arguments))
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

/// `%i < %n`, or `1 <= %i < %n`. Either comparison may be `<` or `<=`.
static ParseResult parseRange(OpAsmParser &parser, SmallVectorImpl<Name> &indices, Name &axis,
                              ExprAttr &start, ExprAttr &end) {
  SmallVector<Name> names;
  SmallVector<ExprAttr, 3> terms;
  SmallVector<bool, 2> isStrict;
  SMLoc where = parser.getCurrentLocation();
  if (ExprParser(parser, names).parseIndex(terms.emplace_back()) || parser.parseLess())
    return failure();
  do {
    isStrict.push_back(failed(parser.parseOptionalEqual()));
    if (ExprParser(parser, names).parseIndex(terms.emplace_back()))
      return failure();
  } while (terms.size() < 3 && succeeded(parser.parseOptionalLess()));
  ExprAttr own = terms[terms.size() - 2];
  if (!own.is(ExprKind::Operand) || !llvm::all_of(terms, std::mem_fn(&ExprAttr::isIndex)))
    return parser.emitError(where) << "expected a range, such as %i < %n or 1 <= %i < %n";
  axis = names[own.getPosition()];
  auto renumber = [&](ExprAttr expr, bool addsOne) {
    expr = expr.substitute(
        [&](unsigned i) { return ExprParser(parser, indices).operandFor(names[i]); });
    return expr + ExprAttr::constant(parser.getContext(), addsOne);
  };
  start = terms.size() == 3 ? renumber(terms[0], isStrict[0])
                            : ExprAttr::constant(parser.getContext(), 0);
  end = renumber(terms.back(), !isStrict.back());
  return success();
}

/// `(%i < %n, 1 <= %j < %m)`
template <typename Properties>
static ParseResult parseRanges(OpAsmParser &parser, OperationState &state,
                               SmallVectorImpl<Name> &axes, Properties &properties) {
  SmallVector<Name> indices;
  SmallVector<ExprAttr> starts, ends;
  auto parseOne = [&] {
    return parseRange(parser, indices, axes.emplace_back(), starts.emplace_back(),
                      ends.emplace_back());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseOne) ||
      parser.resolveOperands(indices, parser.getBuilder().getIndexType(), state.operands))
    return failure();
  properties.ranges = arrayOf(parser.getContext(), ends);
  if (llvm::any_of(starts, [](ExprAttr start) { return !start.isConstant(0); }))
    properties.starts = arrayOf(parser.getContext(), starts);
  return success();
}

template <typename Op>
static void printRanges(OpAsmPrinter &printer, Op op) {
  SmallVector<ExprAttr> ends = exprsOf(op.getRanges());
  llvm::interleaveComma(llvm::seq(ends.size()), printer << " (", [&](size_t axis) {
    if (ExprAttr start = op.getStarts() ? exprsOf(*op.getStarts())[axis] : ExprAttr();
        start && !start.isConstant(0)) {
      printExpression(printer, op, op.getIndices(), start);
      printer << " <= ";
    }
    printExpression(printer << op.getBody()->getArgument(axis) << " < ", op, op.getIndices(),
                    ends[axis]);
  });
  printer << ')';
}

static void parseFlag(OpAsmParser &parser, StringRef keyword, UnitAttr &flag) {
  if (succeeded(parser.parseOptionalKeyword(keyword)))
    flag = parser.getBuilder().getUnitAttr();
}

static ParseResult parseCombiner(OpAsmParser &parser, CombinerAttr &combiner, StringRef choices) {
  SMLoc where = parser.getCurrentLocation();
  StringRef keyword;
  if (failed(parser.parseOptionalKeyword(&keyword)) || !symbolizeCombiner(keyword))
    return parser.emitError(where) << "expected a combiner: " << choices;
  combiner = CombinerAttr::get(parser.getContext(), *symbolizeCombiner(keyword));
  return success();
}

ParseResult MapOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<Name> names, axes, outer;
  SmallVector<unsigned> fixed;
  SmallVector<ArrayAttr> lists;
  if (parser.parseCommaSeparatedList([&] {
        return failure(parseTensor(parser, state) ||
                       parseSubscripts(parser, names, lists.emplace_back(), &fixed));
      }))
    return failure();
  auto isOwn = [&](size_t position) { return !llvm::is_contained(fixed, position); };
  size_t ownCount = llvm::count_if(llvm::seq(names.size()), isOwn);
  SmallVector<ExprAttr> renumbered;
  for (auto [position, name] : llvm::enumerate(names)) {
    renumbered.push_back(ExprAttr::operand(
        parser.getContext(), isOwn(position) ? axes.size() : ownCount + outer.size()));
    (isOwn(position) ? axes : outer).push_back(name);
  }
  auto &properties = state.getOrAddProperties<Properties>();
  properties.subscripts =
      parser.getBuilder().getArrayAttr(llvm::map_to_vector(lists, [&](ArrayAttr list) -> Attribute {
        return arrayOf(parser.getContext(), llvm::map_to_vector(exprsOf(list), [&](ExprAttr index) {
                         return index.substitute([&](unsigned i) { return renumbered[i]; });
                       }));
      }));
  properties.operandSegmentSizes = {static_cast<int32_t>(lists.size()),
                                    static_cast<int32_t>(outer.size())};
  return failure(
      parser.resolveOperands(outer, parser.getBuilder().getIndexType(), state.operands) ||
      parseBody(parser, state, axes));
}

void MapOp::print(OpAsmPrinter &printer) {
  unsigned own = getBody()->getNumArguments();
  llvm::interleaveComma(llvm::zip(getOutputs(), getSubscripts()), printer << ' ', [&](auto output) {
    printer << std::get<0>(output);
    printSubscripts(printer.getStream(), cast<ArrayAttr>(std::get<1>(output)), [&](unsigned i) {
      if (i < own)
        printer << getBody()->getArgument(i);
      else
        printer << "at " << getFixed()[i - own];
    });
  });
  printBody(printer, *this);
}

ParseResult ScatterOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Name> axes;
  return failure(parseCombiner(parser, properties.combiner, "set, add, mul, min or max") ||
                 parseTensor(parser, state) ||
                 (succeeded(parser.parseOptionalKeyword("from")) &&
                  parseLiteral(parser, properties.initial)) ||
                 parser.parseKeyword("over") || parseRanges(parser, state, axes, properties) ||
                 parseBody(parser, state, axes));
}

void ScatterOp::print(OpAsmPrinter &printer) {
  printer << ' ' << stringifyCombiner(getCombiner()) << ' ' << getTarget();
  if (getInitial())
    printer << " from " << literalText(*getInitial());
  printRanges(printer << " over", *this);
  printBody(printer, *this);
}

ParseResult ForOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<Name> axes;
  return failure(parseRanges(parser, state, axes, state.getOrAddProperties<Properties>()) ||
                 parseBody(parser, state, axes));
}

void ForOp::print(OpAsmPrinter &printer) {
  printRanges(printer, *this);
  printBody(printer, *this);
}

ParseResult IterateOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Name> axes, condition, carried, inits;
  parseFlag(parser, "reversed", properties.reversed);
  properties.ranges = parser.getBuilder().getArrayAttr({});
  if (succeeded(parser.parseOptionalKeyword("while"))
          ? parser.parseOperand(condition.emplace_back())
          : parseRanges(parser, state, axes, properties))
    return failure();
  properties.operandSegmentSizes[0] = static_cast<int32_t>(state.operands.size());
  auto parseCarried = [&] {
    return failure(parser.parseOperand(carried.emplace_back(), /*allowResultNumber=*/false) ||
                   parser.parseEqual() || parser.parseOperand(inits.emplace_back()));
  };
  if (succeeded(parser.parseOptionalKeyword("from")) &&
      (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseCarried) ||
       parser.parseColon() || parseElementTypes(parser, state.types)))
    return failure();
  properties.operandSegmentSizes[1] = static_cast<int32_t>(inits.size());
  properties.operandSegmentSizes[2] = static_cast<int32_t>(condition.size());
  return failure(
      parser.resolveOperands(inits, state.types, parser.getNameLoc(), state.operands) ||
      parser.resolveOperands(condition, parser.getBuilder().getI1Type(), state.operands) ||
      parseBody(parser, state, axes, carried));
}

void IterateOp::print(OpAsmPrinter &printer) {
  printer << (getReversed() ? " reversed" : "");
  if (getCondition())
    printer << " while " << getCondition();
  else
    printRanges(printer, *this);
  if (!getInits().empty()) {
    llvm::interleaveComma(
        llvm::zip(getCarried(), getInits()), printer << " from (",
        [&](auto pair) { printer << std::get<0>(pair) << " = " << std::get<1>(pair); });
    printElementTypes(printer << ") : ", *this, getResultTypes());
  }
  printBody(printer, *this);
}

/// `over (%i < %n)`, or for a scan `along (%i)` or `along reversed (%i)`.
static ParseResult parseReduced(OpAsmParser &parser, OperationState &state,
                                SmallVectorImpl<Name> &axes, ReduceOp::Properties &properties) {
  if (failed(parser.parseOptionalKeyword("along"))) {
    if (parser.parseKeyword("over") || parseRanges(parser, state, axes, properties))
      return failure();
    properties.operandSegmentSizes = {static_cast<int32_t>(state.operands.size()), 0};
    return axes.empty() ? parser.emitError(parser.getNameLoc(), "a reduction needs a range")
                        : ParseResult(success());
  }
  SmallVector<Name> along;
  parseFlag(parser, "reversed", properties.reversed);
  properties.ranges = parser.getBuilder().getArrayAttr({});
  if (parser.parseOperandList(along, AsmParser::Delimiter::Paren))
    return failure();
  properties.operandSegmentSizes = {0, static_cast<int32_t>(along.size())};
  return parser.resolveOperands(along, parser.getBuilder().getIndexType(), state.operands);
}

/// `combine (%a, %p), (%b, %q) {...}`
static ParseResult parseCombine(OpAsmParser &parser, Region &region, TypeRange types) {
  SmallVector<Name> names;
  SMLoc where = parser.getCurrentLocation();
  if (parser.parseKeyword("combine", " and a region, since the reduction has 'from'") ||
      parser.parseOperandList(names, AsmParser::Delimiter::Paren, false) || parser.parseComma())
    return failure();
  size_t firstCount = names.size();
  if (parser.parseOperandList(names, AsmParser::Delimiter::Paren, false))
    return failure();
  if (firstCount != types.size() || names.size() != 2 * types.size())
    return parser.emitError(where) << "'combine' takes two sets of " << types.size() << " value(s)";
  SmallVector<OpAsmParser::Argument> arguments = argumentsFor(parser, names);
  for (auto [number, argument] : llvm::enumerate(arguments))
    argument.type = types[number % types.size()];
  return parser.parseRegion(region, arguments);
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Attribute> combiners, identities;
  SmallVector<Name> axes;
  bool hasRegion = succeeded(parser.parseOptionalKeyword("from"));
  auto parseOne = [&]() -> ParseResult {
    if (hasRegion)
      return parseLiteral(parser, identities.emplace_back());
    CombinerAttr combiner;
    ParseResult parsed = parseCombiner(parser, combiner, "add, mul, min or max; or 'from'");
    combiners.push_back(combiner);
    return parsed;
  };
  if (parser.parseCommaSeparatedList(parseOne) || parseReduced(parser, state, axes, properties) ||
      parser.parseColon() || parseElementTypes(parser, state.types) ||
      parseBody(parser, state, axes))
    return failure();
  properties.combiners = parser.getBuilder().getArrayAttr(combiners);
  properties.identities = parser.getBuilder().getArrayAttr(identities);
  Region &combine = *state.addRegion();
  return hasRegion ? parseCombine(parser, combine, state.types) : success();
}

void ReduceOp::print(OpAsmPrinter &printer) {
  printer << (getCombine().empty() ? " " : " from ");
  llvm::interleaveComma(getCombiners().getAsValueRange<CombinerAttr>(), printer,
                        [&](Combiner combiner) { printer << stringifyCombiner(combiner); });
  llvm::interleaveComma(getIdentities(), printer,
                        [&](Attribute each) { printer << literalText(each); });
  if (isScan())
    printer << (getReversed() ? " along reversed (" : " along (") << getAlong() << ')';
  else
    printRanges(printer << " over", *this);
  printElementTypes(printer << " : ", *this, getResultTypes());
  printBody(printer, *this);
  if (getCombine().empty())
    return;
  ValueRange arguments = getCombine().getArguments();
  printer << " combine (" << arguments.take_front(getNumResults()) << "), ("
          << arguments.drop_front(getNumResults()) << ") ";
  printer.printRegion(getCombine(), /*printEntryBlockArgs=*/false);
}

ParseResult TempOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Name> sizes;
  Type element;
  if (parseElementType(parser, element) || parseSubscripts(parser, sizes, properties.dims) ||
      parser.resolveOperands(sizes, parser.getBuilder().getIndexType(), state.operands))
    return failure();
  properties.label = parser.getBuilder().getStringAttr(parser.getResultName(0).first);
  properties.element = TypeAttr::get(element);
  state.addTypes(opsmith::TensorType::get(parser.getContext()));
  return success();
}

void TempOp::print(OpAsmPrinter &printer) {
  printSubscripts(printer << ' ' << typeText(getElement()), *this, getIndices(), getDims());
}

ParseResult LoadOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  SmallVector<Name> indices, fallback, condition;
  if (parseTensor(parser, state) || parseSubscripts(parser, indices, properties.subscripts))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("if")) && parser.parseOperand(condition.emplace_back()))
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
                                    static_cast<int32_t>(fallback.size()),
                                    static_cast<int32_t>(condition.size())};
  return failure(
      parser.resolveOperands(indices, parser.getBuilder().getIndexType(), state.operands) ||
      parser.resolveOperands(fallback, type, state.operands) ||
      parser.resolveOperands(condition, parser.getBuilder().getI1Type(), state.operands));
}

void LoadOp::print(OpAsmPrinter &printer) {
  printSubscripts(printer << ' ' << getTensor(), *this, getIndices(), getSubscripts());
  if (getCondition())
    printer << " if " << getCondition();
  if (getFallback())
    printer << " else " << getFallback();
  if (getLiteral())
    printer << " else " << literalText(*getLiteral());
  printer.printOptionalAttrDict((*this)->getDiscardableAttrDictionary().getValue());
  printer << " : " << typeText(getType());
}

} // namespace opsmith
