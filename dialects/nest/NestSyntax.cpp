// The syntax of `nest`.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// `bytes 4 likely 1`, `likely ?`, `likely ? * -1`, `likely 1 or 0` or `likely 1 or -1`. Without
/// `likely` the step is likely 0.
static ParseResult parseCursorFacts(OpAsmParser &parser, Attribute &facts) {
  int64_t width = 0, step = 0;
  Pace pace = Pace::Fixed;
  if (succeeded(parser.parseOptionalKeyword("bytes")) && parser.parseInteger(width))
    return failure();
  bool tabled = succeeded(parser.parseOptionalKeyword("tabled"));
  if (succeeded(parser.parseOptionalKeyword("likely"))) {
    if (succeeded(parser.parseOptionalQuestion())) {
      pace = Pace::Parameter;
      step = 1;
    }
    if ((pace == Pace::Fixed || succeeded(parser.parseOptionalStar())) && parser.parseInteger(step))
      return failure();
    if (int other; succeeded(parser.parseOptionalKeyword("or"))) {
      if (parser.parseInteger(other))
        return failure();
      pace = other ? Pace::Reversible : Pace::Broadcast;
    }
  }
  facts = CursorAttr::get(parser.getContext(), width, pace, step, tabled);
  return success();
}

static void printCursorFacts(OpAsmPrinter &printer, CursorAttr facts) {
  if (facts.getWidth())
    printer << " bytes " << facts.getWidth();
  if (facts.getTabled())
    printer << " tabled";
  if (facts.getPace() == Pace::Parameter)
    printer << " likely ?" << (facts.getStep() == 1 ? "" : " * " + std::to_string(facts.getStep()));
  else if (facts.getPace() == Pace::Reversible)
    printer << " likely " << facts.getStep() << " or -1";
  else if (facts.getStep())
    printer << " likely " << facts.getStep() << (facts.getPace() == Pace::Fixed ? "" : " or 0");
}

ParseResult NestOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  SmallVector<Name> extents, cursors, starts;
  SmallVector<Type> types;
  SmallVector<bool> ordered;
  SmallVector<Attribute> facts;
  SmallVector<Value> steps;
  auto parseAxis = [&] {
    ordered.push_back(succeeded(parser.parseOptionalKeyword("ordered")));
    bool isPack = succeeded(parser.parseOptionalKeyword("pack"));
    types.push_back(isPack ? builder.getType<LLVM::LLVMPointerType>()
                           : Type(builder.getIndexType()));
    return parser.parseOperand(extents.emplace_back());
  };
  auto parseCursor = [&] {
    SmallVector<Name> own;
    return failure(parser.parseOperand(cursors.emplace_back()) || parser.parseEqual() ||
                   parser.parseOperand(starts.emplace_back()) || parser.parseKeyword("step") ||
                   parser.parseOperandList(own, AsmParser::Delimiter::Square) ||
                   parser.resolveOperands(own, types, cursors.back().location, steps) ||
                   parseCursorFacts(parser, facts.emplace_back()));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseAxis) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseCursor) ||
      parser.resolveOperands(extents, types, parser.getNameLoc(), state.operands) ||
      parser.resolveOperands(starts, builder.getIndexType(), state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  state.addOperands(steps);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.operandSegmentSizes = {static_cast<int32_t>(extents.size()),
                                    static_cast<int32_t>(starts.size()),
                                    static_cast<int32_t>(steps.size())};
  properties.ordered = builder.getDenseBoolArrayAttr(ordered);
  properties.cursor_list = builder.getArrayAttr(facts);
  Region &region = *state.addRegion();
  if (parser.parseRegion(region, argumentsFor(parser, cursors)))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

void NestOp::print(OpAsmPrinter &printer) {
  llvm::interleaveComma(llvm::seq(getRank()), printer << " [", [&](unsigned axis) {
    printer << (getOrdered()[axis] ? "ordered " : "") << (isPack(axis) ? "pack " : "")
            << getExtents()[axis];
  });
  printer << "] (";
  for (BlockArgument cursor : getBody()->getArguments()) {
    unsigned number = cursor.getArgNumber();
    (printer << (number ? "," : "")).printNewline();
    printer << "    " << cursor << " = " << getStarts()[number] << " step [" << getSteps(number)
            << ']';
    printCursorFacts(printer, getCursor(number));
  }
  (printer << ')')
      .printOptionalAttrDictWithKeyword(
          (*this)->getAttrs(),
          {getOrderedAttrName(), getCursorListAttrName(), getOperandSegmentSizeAttr()});
  (printer << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

} // namespace opsmith
