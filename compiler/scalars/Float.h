// Emits arithmetic on floats that reads like arithmetic, as `Index` does for integers.
#ifndef OPSMITH_COMPILER_SCALARS_FLOAT_H
#define OPSMITH_COMPILER_SCALARS_FLOAT_H

#include "dialects/support/IndexBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace opsmith {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// A list of numbers for each precision.
struct Coefficients {
  llvm::ArrayRef<double> f32, f64;
};

/// An f32 or an f64, or a vector of them, with the builder that emits operations on it.
class Float {
public:
  Float(IndexBuilder &builder, mlir::Value value) : b(&builder), value(value) {}
  operator mlir::Value() const { return value; }

  /// The other operand: a `Float`, or a number that is rounded to the same type.
  class Other {
  public:
    Other(const Float &other) : value(other) {}
    Other(double number) : number(number) {}

  private:
    friend class Float;
    mlir::Value value;
    double number = 0;
  };

  Float operator+(Other rhs) const { return apply<mlir::arith::AddFOp>(like(rhs)); }
  Float operator-(Other rhs) const { return apply<mlir::arith::SubFOp>(like(rhs)); }
  Float operator*(Other rhs) const { return apply<mlir::arith::MulFOp>(like(rhs)); }
  Float operator/(Other rhs) const { return apply<mlir::arith::DivFOp>(like(rhs)); }
  friend Float operator-(double lhs, Float rhs) { return rhs.like(lhs) - rhs; }
  friend Float operator/(double lhs, Float rhs) { return rhs.like(lhs) / rhs; }
  Float operator-() const { return apply<mlir::arith::NegFOp>(); }
  Float abs() const { return apply<mlir::math::AbsFOp>(); }
  Float sqrt() const { return apply<mlir::math::SqrtOp>(); }
  /// Emits any op whose result has this type, with this as its first operand.
  template <typename Op>
  Float apply(auto... others) const {
    return {*b, Op::create(*b, value, mlir::Value(others)...)};
  }

  // As in C, only `!=` holds for NaN. Templates, so that `a == b` is not also tried as `b == a`.
  Index operator==(const auto &rhs) const { return is(mlir::arith::CmpFPredicate::OEQ, rhs); }
  Index operator!=(const auto &rhs) const { return is(mlir::arith::CmpFPredicate::UNE, rhs); }
  Index operator<(Other rhs) const { return is(mlir::arith::CmpFPredicate::OLT, rhs); }
  Index operator>(Other rhs) const { return is(mlir::arith::CmpFPredicate::OGT, rhs); }
  Index operator>=(Other rhs) const { return is(mlir::arith::CmpFPredicate::OGE, rhs); }
  Index is(mlir::arith::CmpFPredicate predicate, Other rhs) const;
  Index isNan() const { return is(mlir::arith::CmpFPredicate::UNO, *this); }
  Index isInfinite() const { return abs() == infinity; }

  /// These two pass NaN on.
  Float atMost(Other limit) const;
  Float atLeast(Other limit) const;
  /// Negates this if the highest bit of `bits` is set.
  Float flipSign(Index bits) const { return fromBits(this->bits() ^ (bits & like(-0.0).bits())); }
  /// Gives this, which must not be negative, the sign of `other`.
  Float withSignOf(Float other) const { return flipSign(other.bits()); }
  /// The value of a polynomial here, by Horner's rule. Its constant term comes first.
  Float polynomial(llvm::ArrayRef<double> terms) const;
  Float polynomial(const Coefficients &terms) const { return polynomial(choose(terms)); }
  /// The same, with the even and the odd terms in two chains, which a CPU can overlap.
  Float longPolynomial(const Coefficients &terms) const;
  /// `x + x^3 P(x^2)`, for a polynomial P.
  Float oddPolynomial(const Coefficients &terms) const;

  /// An integer of the same width.
  Index bits() const;
  Float fromBits(mlir::Value bits) const;
  /// A value of the same type.
  Float like(Other other) const;
  /// `element`, or a vector of it if this is a vector.
  mlir::Type shaped(mlir::Type element) const;

  IndexBuilder &builder() const { return *b; }
  bool isF32() const;
  int width() const { return isF32() ? 32 : 64; }
  int fractionBits() const { return isF32() ? 23 : 52; }
  int bias() const { return isF32() ? 127 : 1023; }
  double leastNormal() const { return std::ldexp(1.0, 1 - bias()); }
  llvm::ArrayRef<double> choose(const Coefficients &lists) const {
    return isF32() ? lists.f32 : lists.f64;
  }
  /// A constant as the nearest number of this type, and what that leaves.
  std::pair<double, double> split(long double constant) const;

private:
  IndexBuilder *b;
  mlir::Value value;
};

/// `x * y + z`. It rounds once on a target that fuses multiply-adds, and twice on any other.
inline Float fma(Float x, Float::Other y, Float::Other z) {
  return x.apply<mlir::math::FmaOp>(x.like(y), x.like(z));
}

inline Float select(Index condition, Float ifTrue, Float::Other ifFalse) {
  return {ifTrue.builder(), condition.select(ifTrue, mlir::Value(ifTrue.like(ifFalse)))};
}
inline Float select(Index condition, double ifTrue, Float ifFalse) {
  return select(condition, ifFalse.like(ifTrue), ifFalse);
}

/// The instructions that only some targets have.
struct Instructions {
  /// A multiply-add that rounds once.
  bool fuses;
  /// `floor` and the other roundings to a whole number.
  bool rounds;
};

/// The first half of the digits of x, and the rest.
std::pair<Float, Float> splitDigits(Float x);

/// `x * y + z` without rounding the product, on any target. `z` must nearly cancel the product:
/// `residual(x, y, -(x * y))` is what rounding took from it.
Float residual(Float x, Float y, Float z, Instructions has);

/// A whole number, as a float and in the low bits of an integer. Its high bits mean nothing.
struct Whole {
  Float value;
  Index bits;
};

/// Rounds `x * factor`, which must be below 2^21 in f32 and 2^50 in f64. `offset` is added to the
/// integer only.
Whole roundProduct(Float x, double factor, int offset = 0);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_FLOAT_H
