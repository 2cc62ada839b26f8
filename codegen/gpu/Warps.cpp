#include "codegen/gpu/Warps.h"
#include "codegen/common/Memory.h"
#include "codegen/gpu/Pieces.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

Index fillsAWarp(IndexBuilder &b, NestOp nest, Value isFarAllowed) {
  Index all = b.boolean(true);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    if (nest.getCursor(cursor).getWidth() && !nest.isPack(nest.getRank() - 1))
      all = all & (b(nest.getSteps(cursor).back()).abs() < SECTOR_BYTES);
  all = isFarAllowed ? all | isFarAllowed : all;
  return all & (countOf(b, nest.getExtents().back()) >= WARP_THREADS);
}

Value callNvvm(IndexBuilder &b, const Twine &name, ValueRange operands, Type result) {
  StringAttr intrinsic = b.getStringAttr("llvm.nvvm." + name);
  return (result ? LLVM::CallIntrinsicOp::create(b, result, intrinsic, operands)
                 : LLVM::CallIntrinsicOp::create(b, intrinsic, operands))
      .getResults();
}

Value addressIn(IndexBuilder &b, unsigned space, Value base, Value offset) {
  Type type = b.getType<LLVM::LLVMPointerType>(space);
  Value own = LLVM::AddrSpaceCastOp::create(b, type, base);
  return LLVM::GEPOp::create(b, type, b.getI8Type(), own, Value(b(offset).to(b.getI64Type())));
}

Index laneInWarp(IndexBuilder &b) { return threadInBlock(b) & (WARP_THREADS - 1); }

static Value everyLane(IndexBuilder &b) { return b.integer(b.getI32Type(), -1); }

/// A shuffle moves 32 bits.
static Value shuffle(IndexBuilder &b, Value value, Value operand, gpu::ShuffleMode mode) {
  if (value.getType().isIndex())
    return b(shuffle(b, b(value).to(b.getI64Type()), operand, mode)).to(value.getType());
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type whole = b.getIntegerType(std::max(bits, 32U));
  Index own = b(b.createOrFold<arith::BitcastOp>(b.getIntegerType(bits), value)).to(whole),
        other = b.integer(whole, 0);
  Value width = b.integer(b.getI32Type(), WARP_THREADS);
  for (unsigned shift = 0; shift < bits; shift += 32) {
    Value word = gpu::ShuffleOp::create(b, (own >> shift).to(b.getI32Type()), operand, width, mode)
                     .getShuffleResult();
    other = other | b(bits > 32 ? arith::ExtUIOp::create(b, whole, word) : word) << shift;
  }
  return b.createOrFold<arith::BitcastOp>(value.getType(), other.to(b.getIntegerType(bits)));
}

Value exchangeAcross(IndexBuilder &b, Value value, int32_t distance) {
  return shuffle(b, value, b.integer(b.getI32Type(), distance), gpu::ShuffleMode::XOR);
}

Value exchangeFrom(IndexBuilder &b, Value value, Index lane) {
  return shuffle(b, value, lane.to(b.getI32Type()), gpu::ShuffleMode::IDX);
}

Value combineInWarp(IndexBuilder &b, Value value, int32_t width,
                    function_ref<Value(Value, Value)> combine) {
  for (int32_t distance = 1; distance < width; distance *= 2)
    value = combine(value, exchangeAcross(b, value, distance));
  return value;
}

// Sklansky's scan: the upper half of each group takes the last result of its lower half.
Values scanInWarp(IndexBuilder &b, Values values,
                  function_ref<Values(ValueRange, ValueRange)> combine) {
  Index lane = laneInWarp(b);
  for (int64_t half = 1; half < WARP_THREADS; half *= 2) {
    Index source = (lane & -2 * half) + (half - 1), isUpper = (lane & half) != 0;
    Values lower =
        llvm::map_to_vector(values, [&](Value own) { return exchangeFrom(b, own, source); });
    for (auto [own, both] : llvm::zip(values, combine(lower, values)))
      own = isUpper.select(both, own);
  }
  return values;
}

Index lanesWithSame(IndexBuilder &b, Value value) {
  return b(callNvvm(b, "match.any.sync.i32", {everyLane(b), value}, b.getI32Type()));
}

Index holdsInAnyLane(IndexBuilder &b, Value condition) {
  return b(callNvvm(b, "vote.any.sync", {everyLane(b), condition}, b.getI1Type()));
}

Operation *synchronizeWarp(IndexBuilder &b) { return NVVM::SyncWarpOp::create(b, everyLane(b)); }

} // namespace opsmith
