#include "codegen/cpu/vector/LaneAnalysis.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Passes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace opsmith {

static SmallVector<int64_t> constantSteps(NestOp nest) {
  return llvm::map_to_vector(llvm::seq(nest.getNumCursors()), [&](unsigned cursor) {
    return getConstantIntValue(nest.getSteps(cursor).back()).value_or(anyStep);
  });
}

LaneAnalysis::LaneAnalysis(NestOp nest) : LaneAnalysis(nest, constantSteps(nest)) {}

LaneAnalysis::LaneAnalysis(NestOp nest, ArrayRef<int64_t> cursorSteps) : nest(nest) {
  for (auto [cursor, step] : llvm::zip(nest.getBody()->getArguments(), cursorSteps))
    steps[cursor] = step;
  for (Operation &op : *nest.getBody()) {
    int64_t step = stepOfResults(&op);
    for (Value result : op.getResults())
      steps[result] = step;
  }
}

int64_t LaneAnalysis::stepOfResults(Operation *op) const {
  if (llvm::all_of(op->getOperands(), [&](Value operand) { return isUniform(operand); }))
    return 0;
  if (isa<arith::IndexCastOp>(op) && op->getOperand(0).getType().isIndex())
    return stepOf(op->getOperand(0));
  if (isa<arith::AddIOp, arith::SubIOp>(op) && isUniform(op->getOperand(1)))
    return stepOf(op->getOperand(0));
  if (isa<arith::AddIOp>(op) && isUniform(op->getOperand(0)))
    return stepOf(op->getOperand(1));
  return anyStep;
}

std::optional<int64_t> LaneAnalysis::elementStep(Value offset, TypeRange parts) const {
  int64_t step = stepOf(offset), width = byteWidth(parts[0]) * static_cast<int64_t>(parts.size());
  if (step == 0 || step == anyStep || step % width || std::abs(step / width) > widestShuffle)
    return std::nullopt;
  return step / width;
}

bool LaneAnalysis::raisesFlag(WriteOp write) const {
  return isUniform(write.getOffset()) && llvm::all_of(write.getParts(), [](Value part) {
           return matchPattern(part, m_Constant());
         });
}

// A write that advances steadily reaches a different element in each lane, even on an ordered axis.
bool LaneAnalysis::canVectorize() const {
  NestOp op = nest;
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

/// Or 0, if there is none of that kind.
template <typename... Kinds>
static int64_t widestOf(NestOp nest) {
  int64_t widest = 0;
  for (Operation &op : *nest.getBody())
    for (Value value :
         isa<WriteOp, TakeOp>(op) ? ValueRange(op.getOperands()) : ValueRange(op.getResults()))
      if (isa<Kinds...>(value.getType()) && !isIndex(value))
        widest = std::max(widest, byteWidth(value.getType()));
  return widest;
}

int64_t widestScalar(NestOp nest) {
  return std::max<int64_t>(1, widestOf<IntegerType, FloatType>(nest));
}

// Floats fill their vectors, even if positions in 64 bits go with them.
//
// A long chain of multiply-adds, such as exp's, outlasts the window in which a core would overlap
// it with the next. Two vectors side by side keep both of its multipliers busy.
int64_t lanesFor(NestOp nest, int64_t vectorBytes) {
  constexpr size_t longChain = 6;
  int64_t width = widestOf<FloatType>(nest) == 4 ? 4 : widestScalar(nest);
  return vectorBytes / width * (collect<math::FmaOp>(nest).size() < longChain ? 1 : 2);
}

} // namespace opsmith
