#include "codegen/cpu/vector/LaneAnalysis.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Passes.h"
#include "codegen/cpu/vector/Dependences.h"
#include "dialects/source/ScalarFunctions.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace opsmith {

static SmallVector<KnownStep> constantSteps(NestOp nest) {
  return llvm::map_to_vector(llvm::seq(nest.getNumCursors()), [&](unsigned cursor) {
    return getConstantIntValue(nest.getSteps(cursor).back());
  });
}

LaneAnalysis::LaneAnalysis(NestOp nest) : LaneAnalysis(nest, constantSteps(nest)) {}

LaneAnalysis::LaneAnalysis(NestOp nest, ArrayRef<KnownStep> cursorSteps) : nest(nest) {
  for (auto [cursor, step] : llvm::zip(nest.getBody()->getArguments(), cursorSteps))
    steps[cursor] = step;
  nest.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto inner = dyn_cast<NestOp>(op))
      for (auto [cursor, start] : llvm::zip(inner.getBody()->getArguments(), inner.getStarts()))
        steps[cursor] = stepOf(start);
    KnownStep step = stepOfResults(op);
    for (Value result : op->getResults())
      steps[result] = step;
  });
}

KnownStep LaneAnalysis::stepOfResults(Operation *op) const {
  // Each lane has its own total, and its own copy of the memory that the nest's body defines.
  if (isa<FoldOp, BufferOp, ThreadScratchOp>(op))
    return std::nullopt;
  if (llvm::all_of(op->getOperands(), [&](Value operand) { return isUniform(operand); }))
    return 0;
  if (isa<arith::IndexCastOp>(op) && op->getOperand(0).getType().isIndex())
    return stepOf(op->getOperand(0));
  if (isa<arith::AddIOp, arith::SubIOp>(op) && isUniform(op->getOperand(1)))
    return stepOf(op->getOperand(0));
  if (isa<arith::AddIOp>(op) && isUniform(op->getOperand(0)))
    return stepOf(op->getOperand(1));
  return std::nullopt;
}

std::optional<int64_t> LaneAnalysis::elementStep(Value offset, TypeRange parts) const {
  int64_t step = stepOf(offset).value_or(0);
  int64_t width = byteWidth(parts[0]) * static_cast<int64_t>(parts.size());
  if (step == 0 || step % width || step / width < -widestShuffle || step / width > widestShuffle)
    return std::nullopt;
  return step / width;
}

bool LaneAnalysis::raisesFlag(WriteOp write) const {
  NestOp op = nest;
  auto touchesIt = [&](Operation &other) {
    std::optional<ElementAccess> access = ElementAccess::of(&other);
    return access && &other != write && access->base == write.getBase();
  };
  return isUniform(write.getOffset()) &&
         llvm::all_of(write.getParts(),
                      [](Value part) { return matchPattern(part, m_Constant()); }) &&
         llvm::none_of(*op.getBody(), touchesIt);
}

bool LaneAnalysis::canVectorize() const {
  NestOp op = nest;
  // A fold's last vector repeats some iterations, which would then read their own results.
  if (takeOf(op) && readsItsOutput(op))
    return false;
  return llvm::all_of(*op.getBody(), [&](Operation &inner) {
    if (auto write = dyn_cast<WriteOp>(inner))
      return elementStep(write.getOffset(), write.getParts().getTypes()) || raisesFlag(write);
    if (auto item = dyn_cast<ItemOp>(inner))
      return isUniform(item.getData());
    return isPlain(inner);
  });
}

bool LaneAnalysis::updatesDensely() const {
  NestOp op = nest;
  for (WriteOp write : op.getBody()->getOps<WriteOp>())
    for (ReadOp read : op.getBody()->getOps<ReadOp>())
      if (read.getBase() == write.getBase() && read.getOffset() == write.getOffset() &&
          elementStep(write.getOffset(), write.getParts().getTypes()) == 1)
        return true;
  return false;
}

bool isIndex(Value value) {
  return !value.use_empty() && llvm::all_of(value.getUsers(), [](Operation *user) {
    return isa<arith::IndexCastOp>(user) ||
           (isa<arith::ExtSIOp, arith::ExtUIOp>(user) && isIndex(user->getResult(0)));
  });
}

/// The size of the widest value of these kinds in the body, indices aside, or 0 if it has none.
template <typename... Kinds>
static int64_t widestOf(NestOp nest) {
  int64_t widest = 0;
  nest.getBody()->walk([&](Operation *op) {
    for (Value value :
         isa<WriteOp, TakeOp>(op) ? ValueRange(op->getOperands()) : ValueRange(op->getResults()))
      if (isa<Kinds...>(value.getType()) && !isIndex(value))
        widest = std::max(widest, byteWidth(value.getType()));
  });
  return widest;
}

int64_t widestScalar(NestOp nest) {
  return std::max<int64_t>(1, widestOf<IntegerType, FloatType>(nest));
}

// A body that computes in f32 gets full vectors of f32, even if it also has wider values, such as
// argmax's 64-bit positions, or a few of f64.
int64_t registerLanesFor(NestOp nest, int64_t vectorBytes) {
  constexpr size_t opsPerDouble = 16;
  size_t ops = 0, singles = 0, doubles = 0;
  nest.getBody()->walk([&](Operation *op) {
    ++ops;
    singles += llvm::any_of(op->getResultTypes(), llvm::IsaPred<Float32Type>);
    doubles += llvm::any_of(op->getResultTypes(), llvm::IsaPred<Float64Type>);
  });
  bool isSingle = widestOf<FloatType>(nest) == 4 || (singles && doubles * opsPerDouble <= ops);
  return vectorBytes / (isSingle ? 4 : widestScalar(nest));
}

// A long chain of multiply-adds, such as exp's, gets two vectors at once. The core's out-of-order
// window is too short to overlap one iteration's chain with the next, and it has two FMA units.
int64_t lanesFor(NestOp nest, int64_t vectorBytes) {
  constexpr size_t longChain = 6;
  size_t chain = collect<math::FmaOp>(nest).size();
  // A hash or a generator of random numbers is such a chain too.
  nest.walk([&](arith::MulIOp product) { chain += !product.getType().isIndex(); });
  // About half of a deferred function's ops are multiply-adds.
  nest.walk([&](DeferredOp function) { chain += costOf(function) / 2; });
  return registerLanesFor(nest, vectorBytes) * (chain < longChain ? 1 : 2);
}

} // namespace opsmith
