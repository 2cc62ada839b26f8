// Arithmetic on literals, such as `-1`, `1 / 3` and `2 ** 24`. The result is a literal again, so it
// can stand in a table, and must fit the dtype that it meets.
#include "dialects/formulas/Terms.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace opsmith::formulas {

/// Any product or shift of two literals that is tried fits in this many bits.
constexpr unsigned wideBits = 192;

static std::optional<APInt> foldIntegers(StringRef function, const APInt &x, const APInt &y) {
  if (function == "neg")
    return -x;
  if (function == "add" || function == "sub")
    return function == "add" ? x + y : x - y;
  if (function == "mul")
    return x * y;
  if ((function == "floordiv" || function == "mod") && !y.isZero()) {
    APInt quotient = llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::DOWN);
    return function == "mod" ? x - quotient * y : quotient;
  }
  if (y.ugt(64))
    return std::nullopt;
  if (function == "shl")
    return x.shl(y);
  if (function != "pow" || (x.abs().getActiveBits() - !x.isZero()) * y.getZExtValue() > 64)
    return std::nullopt;
  return llvm::APIntOps::pow(x, y.getSExtValue());
}

Attribute foldLiterals(StringRef function, ArrayRef<Term> operands) {
  if (!llvm::all_of(operands, [](const Term &term) { return term.kind == Term::Literal; }))
    return {};
  Attribute first = operands.front().literal, last = operands.back().literal;
  if (isa<IntegerAttr>(first) && isa<IntegerAttr>(last) && function != "div") {
    std::optional<APInt> result =
        foldIntegers(function, cast<IntegerAttr>(first).getValue().sext(wideBits),
                     cast<IntegerAttr>(last).getValue().sext(wideBits));
    return result ? integerLiteral(first.getContext(), *result, isHexadecimal(first)) : Attribute();
  }
  auto x = static_cast<double>(literalValue(first)), y = static_cast<double>(literalValue(last));
  auto result = llvm::StringSwitch<std::optional<double>>(function)
                    .Case("neg", -x)
                    .Case("add", x + y)
                    .Case("sub", x - y)
                    .Case("mul", x * y)
                    .Case("div", (APFloat(x) / APFloat(y)).convertToDouble())
                    .Default(std::nullopt);
  return result ? Builder(first.getContext()).getF64FloatAttr(*result) : Attribute();
}

} // namespace opsmith::formulas
