#include "dialects/analysis/ScalarEvaluator.h"
#include "dialects/source/Numbers.h"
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

/// The bits of a value of an integer or a float dtype. A float is rounded to its dtype first.
static uint64_t bitsIn(Type type, Real value) {
  auto real = dyn_cast<FloatType>(type);
  if (!real)
    return bitsOf(value) & llvm::maxUIntN(type.getIntOrFloatBitWidth());
  APFloat number(static_cast<double>(value));
  bool losesDigits = false;
  number.convert(real.getFloatSemantics(), APFloat::rmNearestTiesToEven, &losesDigits);
  return number.bitcastToAPInt().getZExtValue();
}

static Real valueOfBits(Type type, uint64_t bits) {
  auto real = dyn_cast<FloatType>(type);
  return real ? APFloat(real.getFloatSemantics(), APInt(real.getWidth(), bits)).convertToDouble()
              : wrap(bits, *dtypeOf(type));
}

/// What is left when the quotient is rounded down. It is exact for integers too.
static Real flooredRemainder(Real x, Real y) {
  Real rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static Real flooredQuotient(Real x, Real y) {
  Real rest = std::fmod(x, y);
  return y == 0 ? x / y : std::round((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
}

static uint64_t integerPower(Real x, Real y) {
  if (y < 0 && std::abs(x) != 1)
    return 0;
  uint64_t power = 1, square = bitsOf(x);
  for (uint64_t exponent = bitsOf(y); exponent; exponent /= 2, square *= square)
    power *= exponent % 2 ? square : 1;
  return power;
}

/// The functions of the table that take neither complex numbers nor `i1`, on any real number.
static std::optional<Real> evaluateOnReals(Operation *op, Real x, Real y) {
  return TypeSwitch<Operation *, std::optional<Real>>(op)
      .Case([&](FloorDivOp) { return flooredQuotient(x, y); })
      .Case([&](ModOp) { return flooredRemainder(x, y); })
      .Case([&](FmodOp) { return std::fmod(x, y); })
      .Case([&](RoundOp) { return std::nearbyint(x); })
      .Case([&](SignOp) { return x > 0   ? 1
                                 : x < 0 ? -1
                                         : std::abs(x); })
      .Case([&](CopySignOp) { return std::copysign(x, y); })
      .Case([&](RsqrtOp) { return 1 / std::sqrt(x); })
      .Case([&](PowOp) { return std::pow(x, y); })
      .Case([&](Atan2Op) { return std::atan2(x, y); })
      .Case([&](FloorOp) { return std::floor(x); })
      .Case([&](CeilOp) { return std::ceil(x); })
      .Case([&](TruncOp) { return std::trunc(x); })
      .Case([&](SqrtOp) { return std::sqrt(x); })
      .Case([&](ExpOp) { return std::exp(x); })
      .Case([&](Exp2Op) { return std::exp2(x); })
      .Case([&](Expm1Op) { return std::expm1(x); })
      .Case([&](Log2Op) { return std::log2(x); })
      .Case([&](Log10Op) { return std::log10(x); })
      .Case([&](Log1pOp) { return std::log1p(x); })
      .Case([&](SinOp) { return std::sin(x); })
      .Case([&](CosOp) { return std::cos(x); })
      .Case([&](TanOp) { return std::tan(x); })
      .Case([&](AsinOp) { return std::asin(x); })
      .Case([&](AcosOp) { return std::acos(x); })
      .Case([&](AtanOp) { return std::atan(x); })
      .Case([&](SinhOp) { return std::sinh(x); })
      .Case([&](CoshOp) { return std::cosh(x); })
      .Case([&](TanhOp) { return std::tanh(x); })
      .Case([&](AsinhOp) { return std::asinh(x); })
      .Case([&](AcoshOp) { return std::acosh(x); })
      .Case([&](AtanhOp) { return std::atanh(x); })
      .Case([&](ErfOp) { return std::erf(x); })
      .Case([&](ErfcOp) { return std::erfc(x); })
      .Default(std::nullopt);
}

/// The bits of the result, for the functions whose rules for integers and bools are their own.
static std::optional<uint64_t> evaluateOnIntegers(Operation *op, Real x, Real y, Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  uint64_t left = bitsIn(type, x), right = bitsIn(type, y);
  auto shiftRight = [&] {
    return bitsOf(std::floor(std::ldexp(x, -static_cast<int>(std::min<uint64_t>(right, width)))));
  };
  return TypeSwitch<Operation *, std::optional<uint64_t>>(op)
      .Case([&](AndOp) { return left & right; })
      .Case([&](OrOp) { return left | right; })
      .Case([&](XorOp) { return left ^ right; })
      .Case([&](NotOp) { return left ^ llvm::maxUIntN(width); })
      .Case([&](ShlOp) { return right < width ? left << right : 0; })
      .Case([&](ShrOp) { return shiftRight(); })
      .Case([&](PopcountOp) { return llvm::popcount(left); })
      .Case([&](ClzOp) { return width - llvm::bit_width(left); })
      .Case([&](PowOp) { return integerPower(x, y); })
      .Case<FloorDivOp, ModOp, FmodOp>(
          [&](auto) { return y == 0 ? 0 : bitsOf(*evaluateOnReals(op, x, y)); })
      .Default(std::nullopt);
}

std::optional<Number> evaluateScalar(Operation *op, ArrayRef<Number> operands, DefOp def,
                                     const Instance &instance) {
  auto dtypeIn = [&](Type type) { return dtypeOf(concreteType(def, instance, type)); };
  std::optional<DType> dtype =
      op->getNumResults() == 1 ? dtypeIn(op->getResult(0).getType()) : std::nullopt;
  if (!dtype)
    return std::nullopt;
  Number x = operands.empty() ? 0 : operands.front(), y = operands.empty() ? 0 : operands.back();
  Type type = typeOf(op->getContext(), *dtype);
  if (isa<IntegerType>(type) && op->hasTrait<OpTrait::SameOperandsAndResultType>())
    if (std::optional<uint64_t> bits = evaluateOnIntegers(op, x.real(), y.real(), type))
      return wrap(*bits, *dtype);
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
        return std::ldexp(Real{1},
                          1 - static_cast<int>(cast<FloatType>(type).getFPMantissaWidth()));
      })
      .Case([&](CastOp cast) -> std::optional<Number> {
        std::optional<DType> from = dtypeIn(cast.getInput().getType());
        return from ? std::optional(convert(x, !isIn(dtypes::inexact, *from), *dtype))
                    : std::nullopt;
      })
      .Case([&](BitcastOp cast) {
        Type from = concreteType(def, instance, cast.getInput().getType());
        return valueOfBits(type, bitsIn(from, x.real()));
      })
      .Case([&](IsNanOp) { return Number(std::isnan(x.real()) || std::isnan(x.imag())); })
      .Case([&](IsInfOp) { return Number(std::isinf(x.real()) || std::isinf(x.imag())); })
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
      .Case([&](LogOp) { return inexact([](auto value, auto) { return std::log(value); }); })
      .Default([&](Operation *) { return evaluateOnReals(op, x.real(), y.real()); });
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
