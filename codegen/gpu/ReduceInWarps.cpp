// Lets a warp share the reductions of one iteration.
//
//   nest [%m] {                          nest [%m] {team = 32} {
//     %s = fold { nest [%n] {..} }  =>     %own = fold { nest [every 32nd of %n] {..} }
//     write %s                             %s = %own, combined by five shuffles
//   }                                      write %s if this is the warp's first thread
//
// Its loads then coalesce along the reduction. The nest as it was, with a thread for each
// iteration, remains for calls whose reductions are short, or run across memory and have results
// enough to fill the GPU. Inner maps are shared in the same way, between barriers.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_REDUCEINWARPS
#include "codegen/gpu/Passes.h.inc"

/// With fewer threads than this, most of a GPU is idle.
constexpr int64_t fewResults = 2048;

static Index isBetterInWarps(IndexBuilder &b, NestOp nest, NestOp inner) {
  Index isDense = b.boolean(true);
  for (unsigned cursor = 0; cursor < inner.getNumCursors(); ++cursor)
    if (inner.getCursor(cursor).getWidth() && !inner.isPack(inner.getRank() - 1))
      isDense = isDense & (b(inner.getSteps(cursor).back()).abs() < SECTOR_BYTES);
  Index suits = isDense | (countOf(b, nest.getExtents()) < fewResults);
  return suits & (countOf(b, inner.getExtents().back()) >= WARP_THREADS);
}

static void shareLastAxis(NestOp nest, Value lane) {
  flattenPacks(nest);
  IndexBuilder b(nest);
  unsigned last = nest.getRank() - 1;
  Index left = b(nest.getExtents()[last]) - lane;
  sliceAxis(nest, last, lane, (left + (WARP_THREADS - 1)).unsignedDiv(WARP_THREADS));
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    nest.setStep(cursor, last, b(nest.getSteps(cursor)[last]) * WARP_THREADS);
}

/// The value that the thread at this distance has. A shuffle moves 32 bits.
static Value exchange(IndexBuilder &b, Value value, int32_t distance) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type whole = b.getIntegerType(std::max(bits, 32U));
  Index own = b(b.createOrFold<arith::BitcastOp>(b.getIntegerType(bits), value)).to(whole),
        other = b.integer(whole, 0);
  for (unsigned shift = 0; shift < bits; shift += 32) {
    Value word = gpu::ShuffleOp::create(b, (own >> shift).to(b.getI32Type()), distance,
                                        WARP_THREADS, gpu::ShuffleMode::XOR)
                     .getShuffleResult();
    other = other | b(bits > 32 ? arith::ExtUIOp::create(b, whole, word) : word) << shift;
  }
  return b.createOrFold<arith::BitcastOp>(value.getType(), other.to(b.getIntegerType(bits)));
}

/// Both threads of a pair put the lower one's values first, and so get the same bits.
static void combineLanes(FoldOp fold, Value lane) {
  SmallVector<std::pair<OpOperand *, unsigned>> uses;
  for (OpResult result : fold.getResults())
    for (OpOperand &use : result.getUses())
      uses.emplace_back(&use, result.getResultNumber());
  IndexBuilder b(fold);
  b.setInsertionPointAfter(fold);
  Values values = fold.getResults();
  for (int32_t distance = 1; distance < WARP_THREADS; distance *= 2) {
    Index isLower = (b(lane) & distance) == 0;
    Values lower, upper;
    for (Value own : values) {
      Value other = exchange(b, own, distance);
      lower.push_back(isLower.select(own, other));
      upper.push_back(isLower.select(other, own));
    }
    values = applyCombiner(b, fold, lower, upper);
  }
  for (auto [use, number] : uses)
    use->set(values[number]);
}

static void shareAmongWarp(NestOp nest) {
  nest.setTeam(WARP_THREADS);
  IndexBuilder b(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Index lane = threadInBlock(b) & (WARP_THREADS - 1), isFirst = lane == 0;
  auto synchronize = [&] { NVVM::SyncWarpOp::create(b, b.integer(b.getI32Type(), -1)); };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*nest.getBody()))) {
    b.setInsertionPoint(op);
    if (auto fold = dyn_cast<FoldOp>(op)) {
      for (NestOp inner : fold.getBody()->getOps<NestOp>())
        shareLastAxis(inner, lane);
      combineLanes(fold, lane);
    } else if (isa<NestOp, WriteOp>(op)) {
      synchronize();
      if (auto inner = dyn_cast<NestOp>(op); inner && inner.getRank())
        shareLastAxis(inner, lane);
      else
        b.when(isFirst, [&] { moveHere(b, op); });
      b.setInsertionPointAfter(nest.getBody()->findAncestorOpInBlock(*op));
      synchronize();
    }
  }
}

namespace {

struct ReduceInWarpsPass : impl::ReduceInWarpsBase<ReduceInWarpsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      auto folds = nest.getBody()->getOps<FoldOp>();
      if (nest->getParentOfType<NestOp>() || nest.getTeam() || folds.empty())
        continue;
      auto inner = (*folds.begin()).getBody()->getOps<NestOp>();
      if (inner.empty())
        continue;
      remark(nest, "reduction", "a warp shares a result's terms if they are neighbours, and many");
      IndexBuilder b(nest);
      b.when(
          isBetterInWarps(b, nest, *inner.begin()),
          [&] { shareAmongWarp(cast<NestOp>(b.clone(*nest))); }, [&] { moveHere(b, nest); });
    }
  }
};

} // namespace
} // namespace opsmith
