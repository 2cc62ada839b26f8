#include "dialects/analysis/ScalarEvaluator.h"
#include "dialects/source/Syntax.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace opsmith {

using Real = long double;

static bool isIn(DTypeSet set, DType dtype) { return set >> dtype & 1; }

static uint64_t bitsOf(Number integer) {
  return integer.real() < 0 ? static_cast<uint64_t>(static_cast<int64_t>(integer.real()))
                            : static_cast<uint64_t>(integer.real());
}

/// The value of an integer dtype that has these low bits.
static Real wrap(uint64_t bits, DType dtype) {
  DLDataType type = dtype_info[dtype].dlpack;
  return type.code == kDLInt ? static_cast<Real>(llvm::SignExtend64(bits, type.bits))
                             : static_cast<Real>(bits & llvm::maxUIntN(type.bits));
}

static Number convert(Number value, bool isInteger, DType dtype) {
  if (dtype == DTYPE_BOOL)
    return value != Real{0};
  if (isIn(dtypes::inexact, dtype))
    return isIn(dtypes::complex, dtype) ? value : value.real();
  if (isInteger)
    return wrap(bitsOf(value), dtype);
  DLDataType type = dtype_info[dtype].dlpack;
  Real least = type.code == kDLInt ? static_cast<Real>(llvm::minIntN(type.bits)) : 0;
  Real greatest = least + static_cast<Real>(llvm::maxUIntN(type.bits));
  return std::isnan(value.real()) ? 0 : std::clamp(std::trunc(value.real()), least, greatest);
}

Number evaluateLiteral(Attribute literal, DType dtype) {
  Real value = literalValue(literal);
  bool isLeastBool = dtype == DTYPE_BOOL && std::isinf(value) && value < 0;
  return convert(isLeastBool ? 0 : value, isa<IntegerAttr>(literal), dtype);
}

static bool compare(Comparison comparison, Number x, Number y) {
  // In the order of `Comparison`.
  bool outcomes[] = {x == y,
                     x != y,
                     (x.real() < y.real()),
                     x.real() <= y.real(),
                     (x.real() > y.real()),
                     x.real() >= y.real()};
  return outcomes[static_cast<unsigned>(comparison)];
}

std::optional<Number> evaluateScalar(Operation *op, ArrayRef<Number> operands, DefOp def,
                                     const Instance &instance) {
  auto dtypeIn = [&](Type type) { return dtypeOf(concreteType(def, instance, type)); };
  std::optional<DType> dtype =
      op->getNumResults() == 1 ? dtypeIn(op->getResult(0).getType()) : std::nullopt;
  if (!dtype)
    return std::nullopt;
  Number x = operands.empty() ? 0 : operands.front(), y = operands.empty() ? 0 : operands.back();
  // Real numbers stay out of complex arithmetic, where an infinity makes the other part NaN.
  auto inexact = [&](auto function) -> Number {
    return isIn(dtypes::complex, *dtype) ? function(x, y) : Number(function(x.real(), y.real()));
  };
  auto arithmetic = [&](auto function) -> Number {
    if (isIn(dtypes::integer, *dtype))
      return wrap(function(bitsOf(x), bitsOf(y)), *dtype);
    return convert(inexact(function), /*isInteger=*/false, *dtype);
  };
  auto negate = [](auto value, auto) { return -value; };
  auto extreme = [&](bool isFirst) { return isFirst || std::isnan(x.real()) ? x : y; };
  return TypeSwitch<Operation *, std::optional<Number>>(op)
      .Case([&](ConstantOp constant) { return evaluateLiteral(constant.getValue(), *dtype); })
      .Case([&](EpsilonOp) {
        auto type = cast<FloatType>(typeOf(op->getContext(), *dtype));
        return std::ldexp(Real{1}, 1 - static_cast<int>(type.getFPMantissaWidth()));
      })
      .Case([&](CastOp cast) -> std::optional<Number> {
        std::optional<DType> from = dtypeIn(cast.getInput().getType());
        return from ? std::optional(convert(x, !isIn(dtypes::inexact, *from), *dtype))
                    : std::nullopt;
      })
      .Case([&](CompareOp test) { return Number(compare(test.getComparison(), x, y)); })
      .Case([&](SelectOp) { return operands[x != Real{0} ? 1 : 2]; })
      .Case([&](AddOp) { return arithmetic(std::plus()); })
      .Case([&](SubOp) { return arithmetic(std::minus()); })
      .Case([&](MulOp) { return arithmetic(std::multiplies()); })
      .Case([&](DivOp) { return inexact(std::divides()); })
      .Case([&](MinOp) { return extreme(x.real() < y.real()); })
      .Case([&](MaxOp) { return extreme(x.real() > y.real()); })
      .Case([&](NegOp) { return arithmetic(negate); })
      .Case([&](AbsOp) {
        return isIn(dtypes::integer, *dtype) && x.real() < 0 ? arithmetic(negate) : std::abs(x);
      })
      .Case([&](ConjOp) { return std::conj(x); })
      .Case([&](ComplexOp) { return Number(x.real(), y.real()); })
      .Case([&](SqrtOp) { return std::sqrt(x.real()); })
      .Case([&](ExpOp) { return std::exp(x.real()); })
      .Case([&](Expm1Op) { return std::expm1(x.real()); })
      .Case([&](LogOp) { return inexact([](auto value, auto) { return std::log(value); }); })
      .Case([&](Log1pOp) { return std::log1p(x.real()); })
      .Case([&](TanhOp) { return std::tanh(x.real()); })
      .Default(std::nullopt);
}

std::string describe(Number number, int digits) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  // Adding 0 takes the sign off a zero.
  stream << llvm::format("%.*Lg", digits, number.real() + 0);
  if (number.imag() != 0)
    stream << llvm::format("%+.*Lgi", digits, number.imag());
  return text;
}

} // namespace opsmith
