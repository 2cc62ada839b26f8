// Emits the scalar functions whose code has a branch, or depends on the target.
//
//   %y = deferred "sin"(%x)   =>   %usual = %x less its quarter turns
//                                  %r = scf.if any lane of %x is huge { ... } else { %usual }
//                                  %y = a polynomial in %r
//
// It runs after vectorization, which takes only straight code. It also rewrites three ops on
// vectors of integers, for which CPUs have slow instructions or none: a division of up to 32 bits,
// the low half of a wide product, and a conversion from 64 bits to a float.
#include "compiler/Passes.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/Integers.h"
#include "compiler/scalars/RarePaths.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_EXPANDFUNCTIONS
#include "compiler/Passes.h.inc"

/// Returns null if there is no code for that function and type.
static Value expandFunction(DeferredOp op, Instructions has) {
  IndexBuilder b(op);
  StringRef name = op.getFunction();
  Type element = getElementTypeOrSelf(op.getType());
  if (element.isSignlessInteger() && name == "pow")
    return emitPowLoop(b, b(op.getInputs()[0]), b(op.getInputs()[1]));
  if (!element.isF32() && !element.isF64())
    return {};

  Float x(b, op.getInputs().front()), y(b, op.getInputs().back());
  if (name == "exp")
    return emitExp(x);
  auto *unary = StringSwitch<Float (*)(Float, Instructions)>(name)
                    .Case("floor", emitFloor)
                    .Case("ceil", emitCeil)
                    .Case("round", emitRound)
                    .Case("trunc", emitTrunc)
                    .Case("sin", emitSin)
                    .Case("cos", emitCos)
                    .Case("tan", emitTan)
                    .Case("erfc", emitErfc)
                    .Default(nullptr);
  auto *binary = StringSwitch<Float (*)(Float, Float, Instructions)>(name)
                     .Case("floordiv", emitFloorDiv)
                     .Case("mod", emitMod)
                     .Case("fmod", emitFmod)
                     .Case("pow", emitPow)
                     .Default(nullptr);
  return unary ? Value(unary(x, has)) : binary ? Value(binary(x, y, has)) : Value();
}

/// Divides vectors of integers as floats, which have so many more digits that rounding cannot reach
/// the next whole number. Returns null for a constant divisor, which LLVM turns into a product.
template <typename ToFloat, typename ToInteger>
static Value divideAsFloats(Operation *division) {
  auto type = dyn_cast<VectorType>(division->getResult(0).getType());
  if (!type || !type.getElementType().isInteger() || type.getElementTypeBitWidth() > 32 ||
      matchPattern(division->getOperand(1), m_Constant()))
    return {};
  IndexBuilder b(division);
  Type floats = type.clone(type.getElementTypeBitWidth() > 16 ? b.getF64Type() : b.getF32Type());
  Float x(b, ToFloat::create(b, floats, division->getOperand(0)));
  Float y(b, ToFloat::create(b, floats, division->getOperand(1)));
  return ToInteger::create(b, type, Value(x / y));
}

/// Computes the low half of a product of vectors from the low halves of its factors. If the high
/// half is used too, LLVM would otherwise move both between wide lanes and narrow ones.
static Value multiplyLowHalves(arith::TruncIOp low) {
  auto product = low.getIn().getDefiningOp<arith::MulIOp>();
  if (!product || !isa<VectorType>(low.getType()) || product->hasOneUse())
    return {};
  IndexBuilder b(low);
  Index lhs = b(product.getLhs()).to(low.getType());
  return lhs * b(product.getRhs()).to(low.getType());
}

/// Few CPUs convert vectors of 64-bit integers to floats, but such an integer is most often an
/// index that fits in 32 bits.
static Value convertAsNarrow(arith::SIToFPOp conversion) {
  auto type = dyn_cast<VectorType>(conversion.getIn().getType());
  if (!type || !type.getElementType().isInteger(64) ||
      getElementTypeOrSelf(conversion).getIntOrFloatBitWidth() < 32)
    return {};
  IndexBuilder b(conversion);
  Index wide = b(conversion.getIn());
  Float usual(
      b, arith::SIToFPOp::create(b, conversion.getType(), wide.to(type.clone(b.getI32Type()))));
  return rarely(((wide - INT32_MIN) >> 32) != 0, usual,
                [&] { return Float(b, arith::SIToFPOp::create(b, conversion.getType(), wide)); });
}

namespace {

struct ExpandFunctionsPass : impl::ExpandFunctionsBase<ExpandFunctionsPass> {
  using ExpandFunctionsBase::ExpandFunctionsBase;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      Value replacement;
      if (auto deferred = dyn_cast<DeferredOp>(op)) {
        replacement = expandFunction(deferred, {.fuses = fuses, .rounds = rounds});
        if (!replacement) {
          op->emitError() << "there is no deferred code for '" << deferred.getFunction() << "' of "
                          << deferred.getType();
          signalPassFailure();
        }
      } else if (auto low = dyn_cast<arith::TruncIOp>(op)) {
        replacement = multiplyLowHalves(low);
      } else if (auto conversion = dyn_cast<arith::SIToFPOp>(op)) {
        replacement = convertAsNarrow(conversion);
      } else if (isa<arith::DivSIOp>(op)) {
        replacement = divideAsFloats<arith::SIToFPOp, arith::FPToSIOp>(op);
      } else if (isa<arith::DivUIOp>(op)) {
        replacement = divideAsFloats<arith::UIToFPOp, arith::FPToUIOp>(op);
      }
      if (replacement) {
        op->getResult(0).replaceAllUsesWith(replacement);
        op->erase();
      }
    });
  }
};

} // namespace
} // namespace opsmith
