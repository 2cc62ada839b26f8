// Compiles each kernel's indices at two widths.
//
//   gpu.func @f {                            gpu.func @f_32 {
//     %q = divide %n by slot 8 : index  =>     %q = (mulhi(%n, slot 9) + %n) >> slot 11 : i32
//                                            gpu.func @f_64 {
//                                              %q = (mulhi(%n, slot 10) + %n) >> slot 11 : i64
//
// A GPU's registers have 32 bits, so the wide form takes twice the registers and up to four times
// the instructions. The runtime launches the narrow one when it has shown that every value which is
// compared, divided or added to a pointer fits. Sums and products wrap, so they need no more.
#include "codegen/common/Memory.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Warps.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FIXWIDTHS
#include "codegen/gpu/Passes.h.inc"

namespace {

class WidthFixer {
public:
  WidthFixer(gpu::GPUFuncOp function, unsigned bits)
      : function(function), b(function), type(b.getIntegerType(bits)) {}
  void run();

private:
  Value rewrite(Operation *op);
  Value lowerDivide(DivideOp op);
  /// Reads one of the kernel's words. A narrower type gets its low bytes, which come first.
  Value readWord(int64_t number, Type as) {
    return LLVM::LoadOp::create(b, as, wordAddress(b, function.getArgument(0), number));
  }

  gpu::GPUFuncOp function;
  IndexBuilder b;
  IntegerType type;
};

} // namespace

void WidthFixer::run() {
  function.setName((function.getName() + "_" + Twine(type.getWidth())).str());
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (value.getType().isIndex())
        value.setType(type);
  };
  function.walk([&](Block *block) { retype(block->getArguments()); });
  for (Operation *op : collect<Operation *>(function)) {
    b = IndexBuilder(op);
    if (Value replacement = rewrite(op)) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    } else {
      retype(op->getResults());
    }
  }
}

/// Returns the replacement of an op on indices, whose operands already have their fixed width. It
/// returns null if changing the op's result type is enough.
Value WidthFixer::rewrite(Operation *op) {
  if (op->getNumResults() != 1)
    return {};
  Type old = op->getResultTypes()[0], result = old.isIndex() ? type : old;
  if (auto slot = dyn_cast<SlotOp>(op))
    return readWord(static_cast<int64_t>(slot.getNumber()), result);
  if (auto address = dyn_cast<SlotAddressOp>(op))
    return wordAddress(b, function.getArgument(0), static_cast<int64_t>(address.getNumber()));
  if (auto divide = dyn_cast<DivideOp>(op))
    return lowerDivide(divide);
  if (isa<arith::IndexCastOp>(op))
    return b(op->getOperand(0)).to(result);
  if (isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::GridDimOp>(op))
    return b(b.clone(*op)->getResult(0)).to(type);
  auto constant = dyn_cast<arith::ConstantIndexOp>(op);
  if (!constant)
    return {};
  // A one-sided guard has a bound near INT64_MIN or INT64_MAX. Clamp that, since truncating would
  // change its meaning.
  int64_t number = constant.value();
  if (number <= INT64_MIN / 2 || number >= INT64_MAX / 2)
    number = std::clamp(number, llvm::minIntN(type.getWidth()), llvm::maxIntN(type.getWidth()));
  return b.integer(type, number);
}

Value WidthFixer::lowerDivide(DivideOp op) {
  auto slot = static_cast<int64_t>(op.getSlot());
  Value dividend = op->getOperand(0);
  Value multiplier = readWord(slot + (type.getWidth() == 32 ? DIVISOR_NARROW : DIVISOR_WIDE), type);
  // Without the intrinsic, LLVM widens a multiplier outside its loop, and then needs all 64 bits.
  Value high = type.getWidth() == 32
                   ? callNvvm(b, "mulhi.ui", {dividend, multiplier}, type)
                   : arith::MulUIExtendedOp::create(b, dividend, multiplier).getHigh();
  Index sum = b(high) + dividend;
  return sum >> readWord(slot + DIVISOR_SHIFT, type);
}

namespace {

struct FixWidthsPass : impl::FixWidthsBase<FixWidthsPass> {
  void runOnOperation() override {
    for (gpu::GPUFuncOp function : collect<gpu::GPUFuncOp>(getOperation())) {
      auto isLeft = [](Operation *op) {
        return isa<OpsmithDialect>(op->getDialect()) && !isa<SlotOp, SlotAddressOp, DivideOp>(op);
      };
      if (function.getNumArguments() != 1 || llvm::any_of(collect<Operation *>(function), isLeft)) {
        function.emitError() << "needs a kernel of words, with only slots and divisions left";
        return signalPassFailure();
      }
      WidthFixer(cast<gpu::GPUFuncOp>(OpBuilder(function).clone(*function)), 32).run();
      WidthFixer(function, 64).run();
    }
  }
};

} // namespace
} // namespace opsmith
