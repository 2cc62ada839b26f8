#include "codegen/cpu/contraction/DotInstructions.h"
#include "codegen/common/Contraction.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

static bool isUnsigned(DType dtype) { return dtype_info[dtype].dlpack.code == kDLUInt; }

Type DotFactors::getStoredType(MLIRContext *context) const {
  return getWidth() < 4 ? IntegerType::get(context, 8 * getWidth()) : typeOf(context, left);
}

Type DotFactors::getSumType(MLIRContext *context) const {
  return typeOf(context, left == DTYPE_BF16 ? DTYPE_F32 : getWidth() < 4 ? DTYPE_I32 : left);
}

// x86 multiplies unsigned bytes by signed ones, and AArch64 signed by signed. Neither saturates.
SmallVector<DotInstruction, 2> dotInstructionsFor(const DotFactors &factors,
                                                  const CpuTarget &target) {
  SmallVector<DotInstruction, 2> all;
  bool isX86 = target.architecture == "x86_64", isWide = target.vectorBytes == 64;
  bool leftIsSigned = !isUnsigned(factors.left), rightIsSigned = !isUnsigned(factors.right);
  if (factors.getWidth() == 1 && isX86 && target.fusesProducts && (leftIsSigned || rightIsSigned))
    all.push_back(
        {.products = 4,
         .intrinsic = "llvm.x86.avx512.vpdpbusd." + std::to_string(8 * target.vectorBytes),
         .feature = isWide ? "+avx512vnni" : "+avxvnni",
         .bit = isWide ? DOTS_INT8 : DOTS_INT8_VEX,
         .swaps = !rightIsSigned,
         .flips = leftIsSigned && rightIsSigned});
  if (factors.getWidth() == 1 && !isX86 && rightIsSigned)
    all.push_back({4, "llvm.aarch64.neon.sdot", "+dotprod", DOTS_INT8, false, !leftIsSigned});
  if (factors.left == DTYPE_BF16 && isWide)
    all.push_back({2, "llvm.x86.avx512bf16.dpbf16ps.512", "+avx512bf16", DOTS_BF16});
  if (factors.left == DTYPE_BF16 && !isX86)
    all.push_back({2, "llvm.aarch64.neon.bfdot", "+bf16", DOTS_BF16});
  all.push_back({factors.getWidth() < 4 && factors.left != DTYPE_BF16 ? 2 : 1});
  return all;
}

static Type shapedLike(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

static Value widen(IndexBuilder &b, Value factor, DType dtype) {
  if (isa<FloatType>(getElementTypeOrSelf(factor)))
    return factor;
  Type wide = shapedLike(factor, b.getI32Type());
  if (dtype != DTYPE_BF16 && !isUnsigned(dtype))
    return b(factor).to(wide);
  Index bits = b(arith::ExtUIOp::create(b, wide, factor));
  if (dtype != DTYPE_BF16)
    return bits;
  return arith::BitcastOp::create(b, shapedLike(factor, b.getF32Type()), Value(bits << 16));
}

Value emitDot(IndexBuilder &b, const DotInstruction &instruction, const DotFactors &factors,
              Value sums, Value left, Value right) {
  if (!instruction.intrinsic.empty()) {
    Values operands{sums, instruction.flips ? b(left) ^ INT8_MIN : left, right};
    if (instruction.swaps)
      std::swap(operands[1], operands[2]);
    for (Value &factor : llvm::drop_begin(operands))
      if (factors.left == DTYPE_BF16)
        factor = arith::BitcastOp::create(b, shapedLike(factor, b.getBF16Type()), factor);
    return LLVM::CallIntrinsicOp::create(b, sums.getType(), b.getStringAttr(instruction.intrinsic),
                                         operands)
        .getResult(0);
  }
  left = widen(b, left, factors.left);
  right = widen(b, right, factors.right);
  if (left.getType() == sums.getType())
    return multiplyAdd(b, left, right, sums);
  // LLVM knows the sum of neighbouring products as x86's `pmaddwd`.
  Value products = b(left) * right;
  auto every = [&](int64_t first) {
    auto lanes = llvm::seq(cast<VectorType>(sums.getType()).getNumElements());
    return b(vector::ShuffleOp::create(
        b, products, products,
        llvm::map_to_vector(lanes, [&](int64_t lane) { return 2 * lane + first; })));
  };
  Index even = every(0);
  return even + every(1) + sums;
}

} // namespace opsmith
