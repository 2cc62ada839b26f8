#include "dialects/source/Numbers.h"
#include <charconv>

using namespace mlir;

namespace opsmith {

/// Literals are kept wide enough for both the least i64 and the greatest u64. One that was written
/// in hexadecimal has a signed type, and any other a signless one.
constexpr unsigned literalBits = 65;

Attribute integerLiteral(MLIRContext *context, const APInt &integer, bool isHex) {
  if (integer.isNegative() ? !integer.isSignedIntN(64) : !integer.isIntN(64))
    return {};
  return IntegerAttr::get(
      IntegerType::get(context, literalBits, isHex ? IntegerType::Signed : IntegerType::Signless),
      integer.sextOrTrunc(literalBits));
}

Attribute integerLiteral(MLIRContext *context, int64_t integer) {
  return integerLiteral(context, APInt(64, integer, /*isSigned=*/true));
}

std::optional<long double> numberIn(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant ? std::optional(literalValue(constant.getValue())) : std::nullopt;
}

bool isZero(Value value) { return numberIn(value) == 0; }

bool isPositiveZero(Value value) { return isZero(value) && !std::signbit(*numberIn(value)); }

std::string literalText(Attribute literal) {
  if (auto integer = dyn_cast<IntegerAttr>(literal))
    return llvm::toString(integer.getValue(), isHexadecimal(literal) ? 16 : 10, /*Signed=*/true,
                          /*formatAsCLiteral=*/true);
  char digits[32];
  double value = cast<FloatAttr>(literal).getValueAsDouble();
  std::string text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  if (std::isfinite(value) && text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

long double literalValue(Attribute literal) {
  if (auto real = dyn_cast<FloatAttr>(literal))
    return real.getValueAsDouble();
  APInt integer = cast<IntegerAttr>(literal).getValue();
  return integer.isSignedIntN(64) ? static_cast<long double>(integer.getSExtValue())
                                  : static_cast<long double>(integer.getLimitedValue());
}

bool isHexadecimal(Attribute literal) {
  auto integer = dyn_cast<IntegerAttr>(literal);
  return integer && integer.getType().isSignedInteger();
}

ParseResult parseLiteral(OpAsmParser &parser, Attribute &literal) {
  SMLoc where = parser.getCurrentLocation();
  bool negated = succeeded(parser.parseOptionalMinus());
  char first = *parser.getCurrentLocation().getPointer();
  bool isHex = strncmp(parser.getCurrentLocation().getPointer(), "0x", 2) == 0;
  double real = 0;
  APInt integer;
  if (succeeded(parser.parseOptionalKeyword("inf"))) {
    real = std::numeric_limits<double>::infinity();
  } else if (succeeded(parser.parseOptionalKeyword("nan"))) {
    real = std::numeric_limits<double>::quiet_NaN();
  } else if (first != '-' && parser.parseOptionalInteger(integer).has_value()) {
    integer = integer.zext(std::max(integer.getBitWidth(), literalBits) + 1);
    if (negated)
      integer.negate();
    literal = integerLiteral(parser.getContext(), integer, isHex);
    if (!literal)
      return parser.emitError(where) << "the integer does not fit in 64 bits";
    return success();
  } else if (!llvm::isDigit(first) && first != '.') {
    return parser.emitError(where) << "expected a number";
  } else if (parser.parseFloat(real)) {
    return failure();
  } else if (std::isinf(real)) {
    return parser.emitError(where) << "the number does not fit in float64; write inf for infinity";
  }
  literal = parser.getBuilder().getF64FloatAttr(negated ? -real : real);
  return success();
}

void printLiteral(OpAsmPrinter &printer, Operation *, Attribute literal) {
  printer << literalText(literal);
}

} // namespace opsmith
