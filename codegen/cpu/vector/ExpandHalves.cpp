// Converts between f32 and the 16-bit floats with integer arithmetic, for scalars and vectors
// alike.
//
//   %wide = arith.extf %x : bf16 to f32   =>   bitcast(zext(bitcast %x) << 16)
//
// Rounding is to nearest, ties to even, and a NaN stays a NaN. f16 is left alone on targets that
// have instructions for it.
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_EXPANDHALVES
#include "codegen/cpu/Passes.h.inc"

namespace {

constexpr int64_t f32Infinity = 0x7f800000, f32Magnitude = 0x7fffffff;
constexpr int64_t f16Infinity = 0x7c00, f16Magnitude = 0x7fff, f16Sign = 0x8000;
constexpr int64_t f16QuietNan = 0x7e00, f16LeastNormal = 0x400;
/// The bits of fraction that f32 has beyond f16, and the difference of their exponents' biases.
constexpr int64_t f16Dropped = 13, f16Rebias = (127 - 15) << 23;
/// 0.5 as an f32. Its last place is 2^-24, which is the spacing of f16's subnormals.
constexpr int64_t oneHalf = 126 << 23;

class Converter {
public:
  explicit Converter(Operation *op) : b(op), shape(op->getResult(0).getType()) {}

  Value widen(Value half) {
    Value stored = b.createOrFold<arith::BitcastOp>(like(b.getI16Type()), half);
    Index bits = b(arith::ExtUIOp::create(b, like(b.getI32Type()), stored));
    return asFloat(getElementTypeOrSelf(half).isBF16() ? bits << 16 : widenF16(bits));
  }

  /// Lowers a conversion from an integer straight to a half. Canonicalization makes those, from a
  /// conversion to f32 and the rounding that follows it.
  Value narrowInteger(Operation *conversion) {
    Value wide = b.clone(*conversion)->getResult(0);
    wide.setType(like(b.getF32Type()));
    return narrow(wide);
  }

  Value narrow(Value wide) {
    Index bits = asBits(wide);
    Index half = getElementTypeOrSelf(shape).isBF16() ? narrowBF16(bits) : narrowF16(bits);
    return arith::BitcastOp::create(b, shape, half.to(like(b.getI16Type())));
  }

private:
  Index widenF16(Index bits) {
    Index magnitude = bits & f16Magnitude, shifted = magnitude << f16Dropped;
    Value subnormal = arith::SubFOp::create(b, asFloat(magnitude | oneHalf), half());
    Index finite = (magnitude < f16LeastNormal).select(asBits(subnormal), shifted + f16Rebias);
    return (magnitude < f16Infinity).select(finite, shifted | f32Infinity) | (bits & f16Sign) << 16;
  }

  Index narrowF16(Index bits) {
    Index magnitude = bits & f32Magnitude;
    Index normal = roundOff(magnitude - f16Rebias, f16Dropped).min(f16Infinity);
    Index subnormal = asBits(arith::AddFOp::create(b, asFloat(magnitude), half())) - oneHalf;
    Index number =
        (magnitude < f16Rebias + (f16LeastNormal << f16Dropped)).select(subnormal, normal);
    Index nan = (magnitude >> f16Dropped & f16Magnitude) | f16QuietNan;
    return (magnitude > f32Infinity).select(nan, number) | (bits >> 16 & f16Sign);
  }

  static Index narrowBF16(Index bits) {
    constexpr int64_t quiet = 0x40;
    return ((bits & f32Magnitude) > f32Infinity).select(bits >> 16 | quiet, roundOff(bits, 16));
  }

  /// Drops the low bits, rounding to nearest even. A carry out of the fraction rightly raises the
  /// exponent.
  static Index roundOff(Index bits, int64_t dropped) {
    return (bits + ((int64_t{1} << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped;
  }

  Type like(Type element) const {
    auto vector = dyn_cast<VectorType>(shape);
    return vector ? vector.clone(element) : element;
  }
  Value asFloat(Value bits) { return b.createOrFold<arith::BitcastOp>(like(b.getF32Type()), bits); }
  Index asBits(Value real) { return b(arith::BitcastOp::create(b, like(b.getI32Type()), real)); }
  Value half() { return asFloat(b.integer(like(b.getI32Type()), oneHalf)); }

  IndexBuilder b;
  Type shape;
};

struct ExpandHalvesPass : impl::ExpandHalvesBase<ExpandHalvesPass> {
  using ExpandHalvesBase::ExpandHalvesBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    auto lacks = [&](Value value) {
      Type type = getElementTypeOrSelf(value);
      return type.isBF16() || (type.isF16() && !target->convertsF16);
    };
    auto isF32 = [](Value value) { return getElementTypeOrSelf(value).isF32(); };
    getOperation().walk([&](Operation *op) {
      if (op->getNumOperands() != 1 || op->getNumResults() != 1)
        return;
      Value input = op->getOperand(0), result = op->getResult(0);
      if (isa<arith::ExtFOp>(op) && lacks(input) && isF32(result))
        result.replaceAllUsesWith(Converter(op).widen(input));
      else if (isa<arith::TruncFOp>(op) && isF32(input) && lacks(result))
        result.replaceAllUsesWith(Converter(op).narrow(input));
      else if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && lacks(result))
        result.replaceAllUsesWith(Converter(op).narrowInteger(op));
      else
        return;
      op->erase();
    });
    // At -O0, LLVM would hold a bf16 between two bitcasts in an f32, and call a library to round
    // it.
    getOperation().walk([](arith::BitcastOp second) {
      auto first = second.getIn().getDefiningOp<arith::BitcastOp>();
      if (first && first.getIn().getType() == second.getType())
        second.replaceAllUsesWith(first.getIn());
    });
  }
};

} // namespace
} // namespace opsmith
