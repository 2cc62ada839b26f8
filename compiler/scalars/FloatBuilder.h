// Emits arithmetic on floats of one type.
#ifndef OPSMITH_COMPILER_SCALARS_FLOATBUILDER_H
#define OPSMITH_COMPILER_SCALARS_FLOATBUILDER_H

#include "dialects/support/IndexBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace opsmith {

class FloatBuilder {
public:
  FloatBuilder(IndexBuilder &builder, mlir::Type type) : b(builder), type(type) {}

protected:
  using Value = mlir::Value;
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  Value number(double value) {
    return mlir::arith::ConstantOp::create(b, b.getFloatAttr(type, value));
  }
  Value add(Value x, Value y) { return mlir::arith::AddFOp::create(b, x, y); }
  Value sub(Value x, Value y) { return mlir::arith::SubFOp::create(b, x, y); }
  Value mul(Value x, Value y) { return mlir::arith::MulFOp::create(b, x, y); }
  Value div(Value x, Value y) { return mlir::arith::DivFOp::create(b, x, y); }
  Value fma(Value x, Value y, Value z) { return mlir::math::FmaOp::create(b, x, y, z); }
  Value abs(Value x) { return mlir::math::AbsFOp::create(b, x); }
  /// One step of a polynomial. `sum` is null in the first.
  Value horner(Value sum, Value x, double term) {
    return sum ? fma(sum, x, number(term)) : number(term);
  }
  Index is(mlir::arith::CmpFPredicate predicate, Value x, Value y) {
    return b(mlir::arith::CmpFOp::create(b, predicate, x, y));
  }
  Index is(mlir::arith::CmpFPredicate predicate, Value x, double limit) {
    return is(predicate, x, number(limit));
  }
  Index bitsOf(Value x) {
    return b(
        b.createOrFold<mlir::arith::BitcastOp>(b.getIntegerType(type.getIntOrFloatBitWidth()), x));
  }
  Value fromBits(Value bits) { return mlir::arith::BitcastOp::create(b, type, bits); }
  /// Of a magnitude that is not negative.
  Value withSign(Value magnitude, Value of) {
    Index sign = bitsOf(of) & bitsOf(number(-0.0));
    return fromBits(bitsOf(magnitude) | sign);
  }

  IndexBuilder &b;
  mlir::Type type;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_FLOATBUILDER_H
