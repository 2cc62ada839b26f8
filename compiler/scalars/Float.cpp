#include "compiler/scalars/Float.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {

Index Float::is(arith::CmpFPredicate predicate, Other rhs) const {
  return {*b, arith::CmpFOp::create(*b, predicate, value, like(rhs))};
}

// In this form, each is one instruction on x86.
Float Float::atMost(Other limit) const { return select(*this > limit, like(limit), *this); }
Float Float::atLeast(Other limit) const { return select(*this < limit, like(limit), *this); }

Float Float::polynomial(ArrayRef<double> terms) const {
  Float sum = like(terms.back());
  for (double term : llvm::reverse(terms.drop_back()))
    sum = fma(sum, *this, term);
  return sum;
}

Float Float::longPolynomial(const Coefficients &terms) const {
  ArrayRef<double> all = choose(terms);
  std::array<SmallVector<double>, 2> halves;
  for (auto [power, term] : llvm::enumerate(all.drop_front()))
    halves[power % 2].push_back(term);
  Float square = *this * *this, even = square.polynomial(halves[0]);
  return fma(fma(square.polynomial(halves[1]), *this, even), *this, all.front());
}

Float Float::oddPolynomial(const Coefficients &terms) const {
  Float square = *this * *this;
  return fma(*this, square * square.polynomial(terms), *this);
}

Index Float::bits() const {
  return {*b, b->createOrFold<arith::BitcastOp>(shaped(b->getIntegerType(width())), value)};
}

Float Float::fromBits(Value bits) const {
  return {*b, arith::BitcastOp::create(*b, value.getType(), bits)};
}

Float Float::like(Other other) const {
  if (other.value)
    return {*b, other.value};
  TypedAttr number = b->getFloatAttr(getElementTypeOrSelf(value), other.number);
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    number = DenseElementsAttr::get(vector, Attribute(number));
  return {*b, arith::ConstantOp::create(*b, number)};
}

Type Float::shaped(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

bool Float::isF32() const { return getElementTypeOrSelf(value).isF32(); }

std::pair<double, double> Float::split(long double constant) const {
  double high = isF32() ? static_cast<float>(constant) : static_cast<double>(constant);
  return {high, static_cast<double>(constant - high)};
}

std::pair<Float, Float> splitDigits(Float x) {
  Float high = x.fromBits(x.bits() & -(int64_t{1} << (x.fractionBits() / 2 + 1)));
  return {high, x - high};
}

// Without a fused multiply-add, this is Dekker's method: products of half as many digits are exact.
Float residual(Float x, Float y, Float z, Instructions has) {
  if (has.fuses)
    return fma(x, y, z);
  auto [xHigh, xLow] = splitDigits(x);
  auto [yHigh, yLow] = splitDigits(y);
  return fma(xLow, yLow, fma(xLow, yHigh, fma(xHigh, yLow, fma(xHigh, yHigh, z))));
}

// Adding a number whose last place is 1 does the rounding, and leaves the result in the low bits.
Whole roundProduct(Float x, double factor, int offset) {
  double rounder = std::ldexp(1.5, x.fractionBits()) + offset;
  Float sum = fma(x, factor, rounder);
  return {sum - rounder, sum.bits()};
}

} // namespace opsmith
