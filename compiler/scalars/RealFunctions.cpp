#include "compiler/scalars/RealFunctions.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/Integers.h"
#include "dialects/source/Syntax.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {

/// A unary op has x for its y too.
static Value lowerOnIntegers(IndexBuilder &b, Operation *op, Index x, Index y) {
  bool isSigned = !op->getOperand(0).getType().isUnsignedInteger();
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](FloorDivOp) { return emitFlooredDivision(b, x, y, isSigned).quotient; })
      .Case([&](ModOp) { return emitFlooredDivision(b, x, y, isSigned).remainder; })
      .Case([&](FmodOp) { return emitTruncatedDivision(b, x, y, isSigned).remainder; })
      .Case([&](AndOp) { return x & y; })
      .Case([&](OrOp) { return x | y; })
      .Case([&](XorOp) { return x ^ y; })
      .Case([&](NotOp) { return !x; })
      .Case([&](ShlOp) { return emitShiftLeft(x, y); })
      .Case([&](ShrOp) { return emitShiftRight(b, x, y, isSigned); })
      .Case([&](PopcountOp) { return math::CtPopOp::create(b, x); })
      .Case([&](ClzOp) { return math::CountLeadingZerosOp::create(b, x); })
      .Case<FloorOp, CeilOp, RoundOp, TruncOp>([&](auto) { return x; })
      .Case([&](SignOp) { return isSigned ? x.min(1).max(-1) : x.unsignedMin(1); })
      .Case([&](PowOp) { return emitIntegerPow(b, x, y, isSigned); })
      .DefaultUnreachable("a function of integers has no lowering");
}

/// Both zeros give 0, and NaN stays.
static Float emitSign(Float x) { return select(x > 0, 1, select(x < 0, -1, x.abs())); }

static std::optional<double> findConstantExponent(Operation *op) {
  auto power = dyn_cast<PowOp>(op);
  if (!power)
    return std::nullopt;
  // A half's constant is still the source's op. That of an f32 or an f64 has been replaced.
  if (auto constant = power.getRhs().getDefiningOp<ConstantOp>())
    return static_cast<double>(literalValue(constant.getValue()));
  APFloat number(0.0);
  if (matchPattern(power.getRhs(), m_ConstantFloat(&number)))
    return number.convertToDouble();
  return std::nullopt;
}

/// A function without a case here is left to ExpandFunctions.cpp.
static Value lowerOnFloats(IndexBuilder &b, Operation *op, ValueRange operands) {
  Float x(b, operands.front()), y(b, operands.back());
  if (std::optional<double> exponent = findConstantExponent(op))
    if (std::optional<Float> power = emitConstantPow(x, *exponent))
      return *power;
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](SignOp) { return emitSign(x); })
      .Case([&](CopySignOp) { return x.abs().withSignOf(y); })
      .Case([&](SqrtOp) { return x.sqrt(); })
      .Case([&](RsqrtOp) { return 1 / x.sqrt(); })
      .Case([&](ExpOp) { return emitExp(x); })
      .Case([&](Exp2Op) { return emitExp2(x); })
      .Case([&](Expm1Op) { return emitExpm1(x); })
      .Case([&](Log2Op) { return emitLog2(x); })
      .Case([&](Log10Op) { return emitLog10(x); })
      .Case([&](Log1pOp) { return emitLog1p(x); })
      .Case([&](AsinOp) { return emitAsin(x); })
      .Case([&](AcosOp) { return emitAcos(x); })
      .Case([&](AtanOp) { return emitAtan(x); })
      .Case([&](Atan2Op) { return emitAtan2(x, y); })
      .Case([&](SinhOp) { return emitSinh(x); })
      .Case([&](CoshOp) { return emitCosh(x); })
      .Case([&](TanhOp) { return emitTanh(x); })
      .Case([&](AsinhOp) { return emitAsinh(x); })
      .Case([&](AcoshOp) { return emitAcosh(x); })
      .Case([&](AtanhOp) { return emitAtanh(x); })
      .Case([&](ErfOp) { return emitErf(x); })
      .Default([&](Operation *) {
        return DeferredOp::create(b, Value(x).getType(), op->getName().stripDialect(), operands);
      });
}

Value lowerRealFunction(IndexBuilder &b, Operation *op, ValueRange operands) {
  if (isa<FloatType>(operands[0].getType()))
    return lowerOnFloats(b, op, operands);
  return lowerOnIntegers(b, op, b(operands.front()), b(operands.back()));
}

} // namespace opsmith
