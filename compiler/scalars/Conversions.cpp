#include "compiler/scalars/Conversions.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using arith::CmpFPredicate;

namespace opsmith {

Type registerType(Type dtype) {
  if (auto complex = dyn_cast<ComplexType>(dtype))
    return complex.getElementType();
  if (isa<IntegerType>(dtype))
    return IntegerType::get(dtype.getContext(), dtype.getIntOrFloatBitWidth());
  return isHalf(dtype) ? Float32Type::get(dtype.getContext()) : dtype;
}

static bool isUnsigned(Type dtype) { return dtype.isUnsignedInteger() || dtype.isInteger(1); }

static Index compareFloats(IndexBuilder &b, CmpFPredicate predicate, Value lhs, Value rhs) {
  return b(b.createOrFold<arith::CmpFOp>(predicate, lhs, rhs));
}

/// Rounding f64 to f32 and then to a half can cross a tie that one rounding would not. It cannot if
/// the first rounding goes towards zero and sets the last bit whenever it is inexact.
static Value roundToOdd(IndexBuilder &b, Value wide) {
  Value nearest = arith::TruncFOp::create(b, b.getF32Type(), wide);
  Value magnitude = math::AbsFOp::create(b, wide);
  Value kept = math::AbsFOp::create(b, arith::ExtFOp::create(b, wide.getType(), nearest));
  Index bits = b(arith::BitcastOp::create(b, b.getI32Type(), nearest));
  Index towardsZero = compareFloats(b, CmpFPredicate::OGT, kept, magnitude).select(bits - 1, bits);
  Index odd = compareFloats(b, CmpFPredicate::ONE, kept, magnitude).select(towardsZero | 1, bits);
  return arith::BitcastOp::create(b, b.getF32Type(), odd);
}

/// Rounds an integer to odd in the same way, if it is too long for an f64.
static Value keep53Bits(Index value, Type dtype) {
  constexpr int64_t limit = int64_t{1} << 53, dropped = (1 << 11) - 1;
  if (byteWidth(dtype) < 8)
    return value;
  Index fits = (isUnsigned(dtype) ? value : value.abs()).unsignedLess(limit);
  return fits.select(value, (value | ((value & dropped) + dropped)) & ~dropped);
}

/// LLVM's saturating intrinsics are not vectorized on x86, so this spells the limits out.
static Value saturate(IndexBuilder &b, Value value, Type to) {
  Type type = registerType(to);
  int bits = static_cast<int>(to.getIntOrFloatBitWidth()) - (isUnsigned(to) ? 0 : 1);
  auto constant = [&](double number) -> Value {
    return arith::ConstantOp::create(b, b.getFloatAttr(value.getType(), number));
  };
  auto greatest = static_cast<int64_t>(llvm::maxUIntN(bits));
  double limit = std::ldexp(1.0, bits);
  // Both limits of a narrow integer are floats, so it can be clamped before it is converted.
  if (bits <= 16) {
    Value least = constant(isUnsigned(to) ? 0 : -limit), most = constant(limit - 1);
    if (!isUnsigned(to))
      value = compareFloats(b, CmpFPredicate::ORD, value, value).select(value, constant(0));
    value = compareFloats(b, CmpFPredicate::OGT, value, least).select(value, least);
    value = compareFloats(b, CmpFPredicate::OLT, value, most).select(value, most);
    return b(arith::FPToSIOp::create(b, b.getI32Type(), value)).to(type);
  }
  Value result = isUnsigned(to) ? Value(arith::FPToUIOp::create(b, type, value))
                                : arith::FPToSIOp::create(b, type, value);
  result = compareFloats(b, CmpFPredicate::OGE, value, constant(limit))
               .select(b.integer(type, greatest), result);
  if (isUnsigned(to))
    return compareFloats(b, CmpFPredicate::OGT, value, constant(0)).select(result, 0);
  result = compareFloats(b, CmpFPredicate::OLE, value, constant(-limit))
               .select(b.integer(type, ~greatest), result);
  return compareFloats(b, CmpFPredicate::ORD, value, value).select(result, 0);
}

Value convertReal(IndexBuilder &b, Value value, Type from, Type to) {
  Type type = registerType(to);
  if (from == to)
    return value;
  if (from.isIndex())
    return convertReal(b, b(value).to(b.getI64Type()), b.getI64Type(), to);

  if (isa<IntegerType>(from)) {
    if (to.isInteger(1))
      return b(value) != 0;
    if (isa<IntegerType>(to))
      return isUnsigned(from) && from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth()
                 ? b.createOrFold<arith::ExtUIOp>(type, value)
                 : b(value).to(type);
    // An integer that f32 would round is beyond f16's range, but not bf16's.
    if (to.isBF16() && byteWidth(from) > 2)
      return roundToOdd(b, convertReal(b, keep53Bits(b(value), from), from, b.getF64Type()));
    return isUnsigned(from) ? b.createOrFold<arith::UIToFPOp>(type, value)
                            : b.createOrFold<arith::SIToFPOp>(type, value);
  }

  if (to.isInteger(1))
    return compareFloats(b, CmpFPredicate::UNE, value, b.zero(value.getType()));
  if (isa<IntegerType>(to))
    return saturate(b, value, to);
  if (value.getType() == type)
    return value;
  if (type.isF64())
    return b.createOrFold<arith::ExtFOp>(type, value);
  return isHalf(to) ? roundToOdd(b, value) : b.createOrFold<arith::TruncFOp>(type, value);
}

} // namespace opsmith
