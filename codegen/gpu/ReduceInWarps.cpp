// Lets a warp share the reductions of one iteration.
//
//   nest [%m] {                          nest [%m] {team = 32} {
//     %s = fold { nest [%n] {..} }  =>     %own = fold { nest [every 32nd of %n] {..} }
//     write %s                             %s = %own, combined by five shuffles
//   }                                      write %s if this is the warp's first thread
//
// Its loads then coalesce along the reduction. A thread takes several terms at a time, in one
// access if they adjoin and are aligned. The nest as it was, with a thread for each
// iteration, remains for calls whose reductions are short, or have terms that are far apart and
// have results enough to fill the GPU. Inner maps are shared in the same way, between barriers.
//
// A warp's threads keep no order, so a nest with writes along an ordered axis is left alone.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Lanes.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"
#include "codegen/gpu/Warps.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_REDUCEINWARPS
#include "codegen/gpu/Passes.h.inc"

/// With fewer threads than this, most of a GPU is idle.
constexpr int64_t fewResults = 2048;

/// Keeps of the last axis one iteration in every `stride`, from `first` on.
static void interleave(NestOp nest, Value first, int64_t stride) {
  IndexBuilder b(nest);
  unsigned last = nest.getRank() - 1;
  Index left = b(nest.getExtents()[last]) - first;
  sliceAxis(nest, last, first, (left + (stride - 1)).unsignedDiv(stride));
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    nest.setStep(cursor, last, b(nest.getSteps(cursor)[last]) * stride);
}

/// The cursor's accesses that one vector access could replace: those that move, and have no mask.
static SmallVector<ElementAccess> movingAccesses(NestOp nest, BlockArgument cursor) {
  return llvm::filter_to_vector(accessesAt(cursor), [&](const ElementAccess &access) {
    return !access.mask && !isZeroStep(nest.getSteps(cursor.getArgNumber()).back());
  });
}

/// The thread takes several lanes at a time. If they do not adjoin, they are a warp apart.
static void interleaveInLanes(NestOp nest, Value thread, int64_t lanes, Value adjoin,
                              bool isAligned) {
  IndexBuilder b(nest);
  unsigned rank = nest.getRank();
  Index shift = b(adjoin).select(b.index(0), llvm::Log2_32(WARP_THREADS));
  Values steps;
  for (BlockArgument cursor : nest.getBody()->getArguments()) {
    SmallVector<ElementAccess> moving = movingAccesses(nest, cursor);
    Index step = b(nest.getSteps(cursor.getArgNumber()).back());
    steps.push_back(isAligned && !moving.empty() ? b.index(moving[0].bytes()) : step << shift);
  }
  Values countdown(rank, b.index(0));
  countdown.back() = steps.emplace_back(b.index(-1));
  nest.addCursor(nest.getExtents().back(), countdown, b.getAttr<CursorAttr>(0, Pace::Fixed, -1),
                 named("left", b.getLoc()));
  interleave(nest, b(adjoin).select(b(thread) * lanes, thread), WARP_THREADS * lanes);
  peelOuterAxes(nest, rank);
  b.setInsertionPoint(nest);
  Index left = b(nest.getStarts().back());
  prependAxis(nest, isAligned ? b.index(lanes) : (((left - 1) >> shift) + 1).min(lanes));
  for (auto [cursor, step] : llvm::enumerate(steps))
    nest.setStep(cursor, 0, step);
  nest.setUnrollAttr(b.getAttr<UnrollAttr>(lanes, isAligned));
  unrollLanes(nest);
}

/// Divides the nest's last axis among a warp's threads. Which terms a thread gets depends on the
/// extents and the steps but not on alignment, so the result does not either.
static void shareLastAxis(NestOp nest, Value thread) {
  flattenPacks(nest);
  int64_t lanes = std::min(lanesPerAccess(nest), mostLoopingLanes);
  if (lanes == 1 || !llvm::all_of(*nest.getBody(), isPlain))
    return interleave(nest, thread, WARP_THREADS);
  IndexBuilder b(nest);
  if (llvm::all_of(nest.getBody()->getArguments(),
                   [&](BlockArgument cursor) { return movingAccesses(nest, cursor).empty(); }))
    return interleaveInLanes(nest, thread, lanes, b.boolean(false), /*isAligned=*/false);
  Index adjoin = (b(nest.getExtents().back()) & (lanes - 1)) == 0, misalignment = b.index(0);
  for (BlockArgument cursor : nest.getBody()->getArguments())
    for (const ElementAccess &access : movingAccesses(nest, cursor)) {
      OperandRange steps = nest.getSteps(cursor.getArgNumber());
      adjoin = adjoin & (b(steps.back()) == access.bytes());
      Index bits = addressOf(b, access.base) + nest.getStarts()[cursor.getArgNumber()];
      for (Value step : steps.drop_back())
        bits = bits | step;
      misalignment = misalignment | (bits & (lanes * access.bytes() - 1));
    }
  b.when(
      adjoin & (misalignment == 0),
      [&] {
        interleaveInLanes(cast<NestOp>(b.clone(*nest)), thread, lanes, b.boolean(true),
                          /*isAligned=*/true);
      },
      [&] {
        moveHere(b, nest);
        interleaveInLanes(nest, thread, lanes, adjoin, /*isAligned=*/false);
      });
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

/// Combines the fold's results over the warp, by a butterfly of shuffles. Both threads of a pair
/// put the lower one's values first, so that all threads end with the same bits.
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
  Value everyone = b.integer(b.getI32Type(), -1);
  auto synchronize = [&] { return NVVM::SyncWarpOp::create(b, everyone); };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*nest.getBody()))) {
    b.setInsertionPoint(op);
    if (auto fold = dyn_cast<FoldOp>(op)) {
      for (NestOp inner : llvm::make_early_inc_range(fold.getBody()->getOps<NestOp>()))
        shareLastAxis(inner, lane);
      combineLanes(fold, lane);
    } else if (isa<NestOp, WriteOp>(op)) {
      synchronize();
      Operation *after = synchronize();
      b.setInsertionPoint(after);
      moveHere(b, op);
      if (auto inner = dyn_cast<NestOp>(op); inner && inner.getRank())
        shareLastAxis(inner, lane);
      else
        b.when(isFirst, [&] { moveHere(b, op); });
    }
  }
}

static bool needsOrder(NestOp nest) {
  return nest.isOrdered() || llvm::any_of(collect<NestOp>(nest), [](NestOp inner) {
           return inner.isOrdered() && !collect<WriteOp>(inner).empty();
         });
}

namespace {

struct ReduceInWarpsPass : impl::ReduceInWarpsBase<ReduceInWarpsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      auto folds = nest.getBody()->getOps<FoldOp>();
      if (nest->getParentOfType<NestOp>() || nest.getTeam() || nest.getKernel() || folds.empty() ||
          needsOrder(nest))
        continue;
      auto inner = (*folds.begin()).getBody()->getOps<NestOp>();
      if (inner.empty())
        continue;
      remark(nest, "reduction", "a warp shares a result's terms if they are neighbours, and many");
      IndexBuilder b(nest);
      // The length of a ragged reduction is not known here, and is taken to fill a warp.
      NestOp terms = *inner.begin();
      b.when(
          isDefinedIn(nest, terms.getExtents().back())
              ? b.boolean(true)
              : fillsAWarp(b, terms, countOf(b, nest.getExtents()) < fewResults),
          [&] { shareAmongWarp(cast<NestOp>(b.clone(*nest))); }, [&] { moveHere(b, nest); });
    }
  }
};

} // namespace
} // namespace opsmith
