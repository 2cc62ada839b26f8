#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith {

/// A body with more ops has so many copies in vector code that it would take seconds to compile.
constexpr size_t mostOps = 1500;
/// Gathering an operand takes about three instructions for each lane, where scalar code takes one.
/// Vectors are a clear gain from about twice that much arithmetic for each access.
constexpr int64_t operationsPerGather = 6;

/// Whether the nest sums floats over several axes. If its length differed among the lanes, lockstep
/// would split it into one nest for each axis. Its terms would then be grouped otherwise than in
/// scalar code, and no longer in blocks.
static bool isFloatSumOfRows(NestOp nest) {
  return nest.getRank() > 1 && takeOf(nest) && sumsFloats(takeOf(nest).getFold());
}

/// Whether the fold is a product of complex numbers. Lockstep and scalar code can give a zero in it
/// different signs. The result would then depend on the thread count, since a short share of the
/// iterations runs as scalars.
static bool multipliesComplex(FoldOp fold) {
  Block &combiner = fold.getCombine().front();
  return llvm::any_of(combiner, llvm::IsaPred<arith::MulFOp>) &&
         llvm::any_of(combiner, llvm::IsaPred<arith::SubFOp, arith::NegFOp>);
}

bool canRunInLockstep(NestOp nest) {
  auto isOutside = [&](Value value) { return !isDefinedIn(nest, value); };
  auto isAllowed = [&](Operation *op) {
    if (auto fold = dyn_cast<FoldOp>(op))
      return !multipliesComplex(fold) && llvm::all_of(fold.getIdentities(), isOutside) &&
             llvm::all_of(fold.getCombine().front(), [&](Operation &each) {
               return llvm::all_of(each.getOperands(), [&](Value operand) {
                 return isOutside(operand) || isDefinedIn(fold, operand);
               });
             });
    if (auto inner = dyn_cast<NestOp>(op))
      return !inner.hasPack() && llvm::all_of(inner.getSteps(), isOutside) &&
             (!isFloatSumOfRows(inner) || llvm::all_of(inner.getExtents(), isOutside));
    if (auto walk = dyn_cast<WalkOp>(op))
      return isOutside(walk.getPlan());
    if (auto take = dyn_cast<TakeOp>(op))
      return nest->isAncestor(take.getFold());
    return isa<BufferOp, ThreadScratchOp, RepeatIfOp, YieldOp>(op) || isProbe(op) ||
           (isPlain(*op) &&
            !llvm::any_of(op->getResultTypes(), llvm::IsaPred<LLVM::LLVMPointerType>));
  };
  SmallVector<Operation *> ops = collect<Operation *>(nest);
  return nest.getRank() && !nest.isOrdered() && !nest.hasPack() &&
         (ops.size() <= mostOps || nest.getRole() == NestRole::Lockstep) &&
         llvm::all_of(llvm::drop_end(ops), isAllowed);
}

bool isInLockstep(NestOp nest) {
  for (; nest; nest = nest->getParentOfType<NestOp>())
    if (nest.getRole() == NestRole::Lockstep)
      return true;
  return false;
}

int64_t segmentLanesFor(NestOp nest, int64_t lanes, const CpuTarget &target) {
  return std::min(lanes / 2, registerLanesFor(nest, target.vectorBytes));
}

int64_t costOfLowered(Operation *op) {
  if (isa<arith::DivFOp, math::SqrtOp, arith::DivSIOp, arith::DivUIOp>(op))
    return DivOp::cost;
  auto access = ElementAccess::of(op);
  // A carried value is in a register.
  bool isFree = op->getNumRegions() || op->hasTrait<OpTrait::ConstantLike>() ||
                (access && access->base.getDefiningOp<BufferOp>());
  return isFree ? 0 : costOf(op);
}

int64_t countOperations(NestOp nest) {
  int64_t count = 0;
  for (Operation &op : *nest.getBody())
    count += costOfLowered(&op);
  return count;
}

NestOp peelLockstep(NestOp nest, Value condition, int64_t lanes, const CpuTarget &target) {
  IndexBuilder b(nest);
  NestOp clone;
  b.when((b(nest.getExtents().back()) >= segmentLanesFor(nest, lanes, target)) & condition,
         [&] { clone = cast<NestOp>(b.clone(*nest)); }, [&] { moveHere(b, nest); });
  clone.setRole(NestRole::Lockstep);
  clone.setLanes(lanes);
  // Each lane has its own copy of the scratch, which the op marks by standing in the nest.
  IndexBuilder top(b.getLoc(), OpBuilder::atBlockBegin(clone.getBody()));
  for (Operation *op : collect<Operation *>(clone))
    for (OpOperand &use : op->getOpOperands())
      if (auto scratch = use.get().getDefiningOp<ThreadScratchOp>();
          scratch && scratch.getUsed() && !nest->getParentOfType<NestOp>()) {
        Value own = ThreadScratchOp::create(top);
        scratch.getResult().replaceUsesWithIf(
            own, [&](OpOperand &each) { return clone->isAncestor(each.getOwner()); });
      }
  return clone;
}

bool gainsFromGathers(NestOp nest) {
  int64_t accesses = llvm::count_if(*nest.getBody(), llvm::IsaPred<ReadOp, WriteOp>);
  auto usesScratch = [](Operation &op) {
    return llvm::any_of(op.getOperands(), [](Value each) {
      auto scratch = each.getDefiningOp<ThreadScratchOp>();
      return scratch && scratch.getUsed();
    });
  };
  return nest.isInnermost() && !nest.getRole() && canRunInLockstep(nest) &&
         llvm::none_of(*nest.getBody(), usesScratch) &&
         countOperations(nest) - accesses >= operationsPerGather * accesses;
}

void peelGeneralLockstep(NestOp nest, const CpuTarget &target) {
  int64_t lanes =
      std::max<int64_t>(2, std::min<int64_t>(16, registerLanesFor(nest, target.vectorBytes)));
  peelLockstep(nest, IndexBuilder(nest).boolean(true), lanes, target);
}

} // namespace opsmith
