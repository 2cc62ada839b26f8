// Each function takes out a power of two, which leaves an argument so small that a few terms of a
// series are exact to the last bit.
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/FloatBuilder.h"
#include <numbers>

using namespace mlir;
using arith::CmpFPredicate;

namespace opsmith {
namespace {

struct Format {
  int64_t fractionBits, bias;
  /// ln 2 in two parts. The first is so short that its product with any exponent is exact.
  double ln2High, ln2Low;
  /// Beyond these, exp is 0 and infinite.
  double least, greatest;
  int expDegree, logTerms;
};

constexpr Format single{23, 127, 0x1.62e4p-1, 0x1.7f7d1cf79abcap-20, -110, 90, 7, 4};
constexpr Format twice{52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, -750, 711, 13, 10};
/// e to this power has no place for a 1 that is added to it, in either format.
constexpr double dwarfsOne = 40;

class Emitter : FloatBuilder {
public:
  Emitter(IndexBuilder &builder, Type type)
      : FloatBuilder(builder, type), format(type.isF32() ? single : twice) {}

  Value exp(Value x) {
    Reduced reduced = reduce(x, format.least);
    return scale(reduced, fma(reduced.r, series(reduced.r, 1), number(1)));
  }

  Value expm1(Value x) {
    Reduced reduced = reduce(x, -dwarfsOne);
    Value r = reduced.r, small = fma(mul(r, r), series(r, 2), r);
    Value power = mul(reduced.first, reduced.second);
    Value result = is(CmpFPredicate::OGT, x, dwarfsOne)
                       .select(scale(reduced, add(small, number(1))),
                               fma(power, small, sub(power, number(1))));
    return is(CmpFPredicate::OEQ, x, 0).select(x, result);
  }

  Value tanh(Value x) {
    Value e = expm1(atMost(abs(add(x, x)), dwarfsOne));
    return withSign(div(e, add(e, number(2))), x);
  }

  /// With x = 2^e * (1 + f) and s = f / (2 + f), log(1 + f) = 2s + 2s^3/3 + 2s^5/5 + ..., and
  /// 2s = f - s * f. That leaves the exact f as the leading term.
  Value log(Value x, Value correction = {}) {
    int64_t boost = format.fractionBits + 2;
    Index isSubnormal =
        is(CmpFPredicate::OLT, x, std::ldexp(1.0, static_cast<int>(1 - format.bias)));
    Index bits =
        bitsOf(isSubnormal.select(mul(x, number(std::ldexp(1.0, static_cast<int>(boost)))), x));
    Index lowest = bitsOf(number(std::numbers::sqrt2 / 2));
    Index shifted = bits + (bitsOf(number(1)) - lowest);
    Value f =
        sub(fromBits((shifted & ((int64_t{1} << format.fractionBits) - 1)) + lowest), number(1));
    Value biased =
        arith::SIToFPOp::create(b, type, (shifted >> format.fractionBits).to(b.getI32Type()));
    Value e = sub(biased, isSubnormal.select(number(static_cast<double>(format.bias + boost)),
                                             number(static_cast<double>(format.bias))));

    Value s = div(f, add(f, number(2))), square = mul(s, s), tail;
    for (int term = format.logTerms; term > 0; --term)
      tail = horner(tail, square, 2.0 / (2 * term + 1));
    Value low = mul(e, number(format.ln2Low));
    Value rest = fma(s, sub(mul(square, tail), f), correction ? add(low, correction) : low);
    Value result = fma(e, number(format.ln2High), add(f, rest));
    result = is(CmpFPredicate::OEQ, x, infinity).select(x, result);
    result = is(CmpFPredicate::OEQ, x, 0).select(number(-infinity), result);
    return is(CmpFPredicate::ULT, x, 0)
        .select(number(std::numeric_limits<double>::quiet_NaN()), result);
  }

  /// What 1 + x loses in rounding is put back through the derivative.
  Value log1p(Value x) {
    Value sum = add(x, number(1));
    return is(CmpFPredicate::OEQ, x, 0).select(x, log(sum, div(sub(x, sub(sum, number(1))), sum)));
  }

private:
  /// exp(x) = exp(r) * first * second. With two powers of two, a subnormal result rounds once.
  struct Reduced {
    Value r, first, second;
  };

  /// Adding a number whose last place is 1 rounds x / ln 2, and leaves it in the low bits.
  Reduced reduce(Value x, double least) {
    x = atMost(x, format.greatest);
    x = is(CmpFPredicate::OLT, x, least).select(number(least), x);
    Value rounder = number(std::ldexp(1.5, static_cast<int>(format.fractionBits)) +
                           2.0 * static_cast<double>(format.bias));
    Value sum = fma(x, number(std::numbers::log2e), rounder), n = sub(sum, rounder);
    Value r = fma(n, number(-format.ln2Low), fma(n, number(-format.ln2High), x));
    Index half = bitsOf(sum) >> 1 << format.fractionBits;
    return {r, fromBits(half), fromBits((bitsOf(sum) << format.fractionBits) - half)};
  }

  Value scale(const Reduced &reduced, Value value) {
    return mul(mul(value, reduced.first), reduced.second);
  }

  /// The terms of exp(r) from r^first on, divided by that power. With fewer leading terms, the
  /// result is smaller, and needs one more at its end.
  Value series(Value r, int first) {
    Value sum;
    for (int power = format.expDegree + first - 1; power >= first; --power)
      sum = horner(sum, r, 1 / factorial(power));
    return sum;
  }

  static double factorial(int n) { return n ? n * factorial(n - 1) : 1; }
  /// It passes NaN on.
  Value atMost(Value x, double limit) {
    return is(CmpFPredicate::OGT, x, limit).select(number(limit), x);
  }

  const Format &format;
};

} // namespace

Value emitExp(IndexBuilder &b, Value x) { return Emitter(b, x.getType()).exp(x); }
Value emitExpm1(IndexBuilder &b, Value x) { return Emitter(b, x.getType()).expm1(x); }
Value emitLog(IndexBuilder &b, Value x) { return Emitter(b, x.getType()).log(x); }
Value emitLog1p(IndexBuilder &b, Value x) { return Emitter(b, x.getType()).log1p(x); }
Value emitTanh(IndexBuilder &b, Value x) { return Emitter(b, x.getType()).tanh(x); }

} // namespace opsmith
