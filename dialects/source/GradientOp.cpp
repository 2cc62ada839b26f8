// The syntax of `opsmith.gradient`. What depends on the other op is checked when it is derived.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// `(%q, %k)`. These name another op's parameters, and so are no operands.
static ParseResult parseNames(OpAsmParser &parser, ArrayAttr &list) {
  SmallVector<Name> names;
  SMLoc where = parser.getCurrentLocation();
  if (parser.parseOperandList(names, AsmParser::Delimiter::Paren, /*allowResultNumber=*/false))
    return failure();
  if (names.empty())
    return parser.emitError(where) << "name at least one tensor, or leave the list out for all";
  list = parser.getBuilder().getStrArrayAttr(
      llvm::map_to_vector(names, [](const Name &name) { return name.name.drop_front(); }));
  return success();
}

ParseResult GradientOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  if (succeeded(parser.parseOptionalKeyword("private")))
    properties.is_private = parser.getBuilder().getUnitAttr();
  return failure(
      parser.parseSymbolName(properties.def_name) ||
      parser.parseKeyword("of", ", as in opsmith.gradient @f_grad of @f") ||
      parser.parseSymbolName(properties.gradient_of) ||
      (*parser.getCurrentLocation().getPointer() == '(' && parseNames(parser, properties.inputs)) ||
      (succeeded(parser.parseOptionalArrow()) && parseNames(parser, properties.outputs)));
}

void GradientOp::print(OpAsmPrinter &printer) {
  auto printNames = [&](StringRef opening, ArrayAttr names) {
    if (!names)
      return;
    llvm::interleaveComma(names.getAsValueRange<StringAttr>(), printer << opening,
                          [&](StringRef name) { printer << '%' << name; });
    printer << ')';
  };
  (printer << (getIsPrivate() ? " private " : " ")).printSymbolName(getDefName());
  (printer << " of ").printSymbolName(getGradientOf());
  printNames("(", getInputsAttr());
  printNames(" -> (", getOutputsAttr());
}

} // namespace opsmith
