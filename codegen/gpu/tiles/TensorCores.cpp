#include "codegen/gpu/tiles/TensorCores.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Warps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith {

//===--- Formats ----------------------------------------------------------===//

/// Whether the value is one of the type `narrow` that `Extension` has widened, or a zero.
template <typename Extension>
static bool isWidened(Value value, Type narrow) {
  Operation *op = value.getDefiningOp();
  if (matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat()))
    return true;
  if (isa_and_present<arith::SelectOp, arith::NegFOp>(op))
    return llvm::all_of(op->getOperands().take_back(std::min(2U, op->getNumOperands())),
                        [&](Value each) { return isWidened<Extension>(each, narrow); });
  return isa_and_present<Extension>(op) && op->getOperand(0).getType() == narrow;
}

/// The format for two factors that are bytes. A narrower sum is the low bits of the tensor cores'
/// 32-bit one. If the sum is itself a byte, the factors' signs do not matter.
static std::optional<TileFormat> findIntegerFormat(Value left, Value right) {
  Builder b(left.getContext());
  Type byte = b.getI8Type();
  auto isUnsigned = [&](Value factor) { return isWidened<arith::ExtUIOp>(factor, byte); };
  auto isByte = [&](Value factor) {
    return factor.getType() == byte || isUnsigned(factor) ||
           isWidened<arith::ExtSIOp>(factor, byte);
  };
  if (left.getType().getIntOrFloatBitWidth() > 32 || !isByte(left) || !isByte(right))
    return std::nullopt;
  static constexpr StringLiteral names[2][2] = {{"m16n8k32.row.col.s8", "m16n8k32.row.col.s8.u8"},
                                                {"m16n8k32.row.col.u8.s8", "m16n8k32.row.col.u8"}};
  return TileFormat{byte, b.getI32Type(), names[isUnsigned(left)][isUnsigned(right)]};
}

std::optional<TileFormat> findTensorFormat(ValueRange factors, Type half) {
  Builder b(factors[0].getContext());
  Type f32 = b.getF32Type();
  if (factors[0].getType().isInteger())
    return findIntegerFormat(factors[0], factors[1]);
  if (factors[0].getType() != f32)
    return std::nullopt;
  auto areAll = [&](Type narrow) {
    return llvm::all_of(factors,
                        [&](Value each) { return isWidened<arith::ExtFOp>(each, narrow); });
  };
  if (areAll(b.getF16Type()))
    return TileFormat{b.getF16Type(), f32, "m16n8k16.row.col.f32.f32"};
  if (areAll(b.getBF16Type()) || (half && half.isBF16()))
    return TileFormat{b.getBF16Type(), f32, "m16n8k16.row.col.bf16"};
  // TF32 has the digits of f16 and the range of f32, so a computed factor cannot overflow.
  if (half)
    return TileFormat{b.getI32Type(), f32, "m16n8k8.row.col.tf32"};
  return std::nullopt;
}

Value encode(IndexBuilder &b, const TileFormat &format, Value factor) {
  if (factor.getType() == format.element || factor.getType().isInteger())
    return b(factor).to(format.element);
  if (format.element.isInteger())
    return callNvvm(b, "f2tf32.rna", factor, format.element);
  return arith::TruncFOp::create(b, format.element, factor);
}

ReadOp findEncodedRead(const TileFormat &format, Value factor) {
  if (isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  if (factor.getType() != format.element)
    return {};
  if (auto bits = factor.getDefiningOp<arith::BitcastOp>())
    factor = bits.getIn();
  auto read = factor.getDefiningOp<ReadOp>();
  return read && read.getNumResults() == 1 ? read : ReadOp();
}

//===--- Instructions -----------------------------------------------------===//

/// Calls an intrinsic that returns four values of one type.
static Values callForFour(IndexBuilder &b, const Twine &name, ValueRange operands, Type type) {
  Type all = LLVM::LLVMStructType::getLiteral(b.getContext(), SmallVector<Type>(4, type));
  Value results = callNvvm(b, name, operands, all);
  return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t number) -> Value {
    return LLVM::ExtractValueOp::create(b, results, number);
  });
}

Values loadMatrices(IndexBuilder &b, Value buffer, Value offset, bool transposes) {
  return callForFour(b,
                     Twine("ldmatrix.sync.aligned.m8n8.x4") + (transposes ? ".trans" : "") + ".b16",
                     addressIn(b, sharedSpace, buffer, offset), b.getI32Type());
}

// A thread's sums lie just where a left factor's elements do, so no thread needs another's.
Values packPanel(IndexBuilder &b, const TileFormat &format, ArrayRef<Value> sums) {
  return llvm::map_to_vector(llvm::seq<size_t>(4), [&](size_t number) -> Value {
    Value pair = vector::FromElementsOp::create(b, VectorType::get(2, format.sum),
                                                sums.slice(2 * number, 2));
    pair = arith::TruncFOp::create(b, VectorType::get(2, format.element), pair);
    return LLVM::BitcastOp::create(b, b.getI32Type(), pair);
  });
}

// A left panel's registers hold its first 8 lines and its last 8, for each half of the depth in
// turn. A right panel's hold both halves of the depth for its first 8 lines, and then for its
// last 8.
void multiplyPanels(IndexBuilder &b, const TileFormat &format, ValueRange left, ValueRange right,
                    MutableArrayRef<Value> sums) {
  for (size_t half = 0; half < 2; ++half) {
    Values operands = left;
    operands.append({right[2 * half], right[2 * half + 1]});
    if (format.element.isF16())
      for (Value &operand : operands)
        operand = LLVM::BitcastOp::create(b, VectorType::get(2, format.element), operand);
    MutableArrayRef<Value> own = sums.slice(4 * half, 4);
    llvm::append_range(operands, own);
    llvm::copy(callForFour(b, "mma." + format.instruction, operands, format.sum), own.begin());
  }
}

} // namespace opsmith
