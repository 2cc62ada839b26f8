// Lets a warp share the reductions of one iteration.
//
//   nest [%m] {                          nest [%m] {team = 32} {
//     %s = fold { nest [%n] {..} }  =>     %own = fold { nest [every 32nd of %n] {..} }
//     write %s                             %s = %own, combined by five shuffles
//   }                                      write %s if this is the warp's first thread
//
// The warp's loads then coalesce along the reduction. A thread takes several terms at a time, in
// one access if they adjoin and are aligned. The threads share an inner map in the same way,
// between barriers.
//
// The original nest, with a thread for each iteration, remains for two kinds of call: those whose
// reductions are short, and those whose terms are far apart while the results alone fill the GPU.
//
// If the rows of a `for` are long and not many, as in a layer norm of 512x4096, a whole block
// shares each. Its warps then combine their results through shared memory.
//
// A warp's threads keep no order, so a nest with writes along an ordered axis is left alone.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Partials.h"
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

/// With a thread for each result, fewer results than this leave most of a GPU idle.
constexpr int64_t fewResults = 8192;
/// With fewer warps than `fewWarps`, a GPU has too few loads in flight. A block then shares each
/// row, if that has at least `leastTermsOfBlock` terms.
constexpr int64_t fewWarps = 4096, leastTermsOfBlock = 1024;

namespace {

/// The threads that share an iteration, and the number of this one among them.
struct Team {
  int64_t size;
  Value thread;
};

} // namespace

/// Restricts the last axis to the iterations `first`, `first + stride`, and so on.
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

/// Gives each thread `lanes` iterations of the last axis at a time, unrolled. With 4 lanes in a
/// warp, thread 0 takes iterations 0 to 3 if `adjoin` holds, and else 0, 32, 64 and 96.
static void interleaveInLanes(NestOp nest, Team team, int64_t lanes, Value adjoin, bool isAligned) {
  IndexBuilder b(nest);
  unsigned rank = nest.getRank();
  Index shift = b(adjoin).select(b.index(0), llvm::Log2_64(team.size));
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
  interleave(nest, b(adjoin).select(b(team.thread) * lanes, team.thread), team.size * lanes);
  peelOuterAxes(nest, rank);
  b.setInsertionPoint(nest);
  Index left = b(nest.getStarts().back());
  prependAxis(nest, isAligned ? b.index(lanes) : (((left - 1) >> shift) + 1).min(lanes));
  for (auto [cursor, step] : llvm::enumerate(steps))
    nest.setStep(cursor, 0, step);
  nest.setUnrollAttr(b.getAttr<UnrollAttr>(lanes, isAligned));
  unrollLanes(nest);
}

/// Divides the nest's last axis among a team's threads. Which terms a thread gets depends on the
/// extents and the steps but not on alignment, so the result does not either.
static void shareLastAxis(NestOp nest, Team team) {
  flattenPacks(nest);
  int64_t lanes = std::min(lanesPerAccess(nest), mostLoopingLanes);
  if (lanes == 1 || !llvm::all_of(*nest.getBody(), isPlain))
    return interleave(nest, team.thread, team.size);
  IndexBuilder b(nest);
  if (llvm::all_of(nest.getBody()->getArguments(),
                   [&](BlockArgument cursor) { return movingAccesses(nest, cursor).empty(); }))
    return interleaveInLanes(nest, team, lanes, b.boolean(false), /*isAligned=*/false);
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
        interleaveInLanes(cast<NestOp>(b.clone(*nest)), team, lanes, b.boolean(true),
                          /*isAligned=*/true);
      },
      [&] {
        moveHere(b, nest);
        interleaveInLanes(nest, team, lanes, adjoin, /*isAligned=*/false);
      });
}

/// Each warp leaves its results in shared memory, and every thread combines all of those in order.
static Values combineWarps(IndexBuilder &b, FoldOp fold, Team team, ValueRange ofWarp) {
  int64_t warps = team.size / WARP_THREADS;
  Values buffers = llvm::map_to_vector(ofWarp, [&](Value) -> Value {
    return BufferOp::create(b, warps * wordBytes, /*shared=*/true);
  });
  b.when((b(team.thread) & (WARP_THREADS - 1)) == 0, [&] {
    writeEach(b, ofWarp, buffers, b(team.thread).unsignedDiv(WARP_THREADS) * wordBytes);
  });
  gpu::BarrierOp::create(b);
  Value second = b.index(wordBytes), end = b.index(warps * wordBytes);
  Values totals =
      b.accumulate(second, end, wordBytes, readEach(b, fold, buffers, b.index(0)),
                   [&](Index at, const Values &earlier) {
                     return applyCombiner(b, fold, earlier, readEach(b, fold, buffers, at));
                   });
  gpu::BarrierOp::create(b);
  return totals;
}

/// Combines the fold's results over the warp, by a butterfly of shuffles. Both threads of a pair
/// put the lower one's values first, so that all threads end with the same bits.
static void combineLanes(FoldOp fold, Team team) {
  SmallVector<std::pair<OpOperand *, unsigned>> uses;
  for (OpResult result : fold.getResults())
    for (OpOperand &use : result.getUses())
      uses.emplace_back(&use, result.getResultNumber());
  IndexBuilder b(fold);
  b.setInsertionPointAfter(fold);
  Values values = fold.getResults();
  for (int32_t distance = 1; distance < WARP_THREADS; distance *= 2) {
    Index isLower = (b(team.thread) & distance) == 0;
    Values lower, upper;
    for (Value own : values) {
      Value other = exchangeAcross(b, own, distance);
      lower.push_back(isLower.select(own, other));
      upper.push_back(isLower.select(other, own));
    }
    values = applyCombiner(b, fold, lower, upper);
  }
  if (team.size > WARP_THREADS)
    values = combineWarps(b, fold, team, values);
  for (auto [use, number] : uses)
    use->set(values[number]);
}

static void shareAmong(NestOp nest, int64_t threads) {
  nest.setTeam(threads);
  IndexBuilder b(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Team team{threads, threadInBlock(b) & (threads - 1)};
  Index isFirst = b(team.thread) == 0;
  auto synchronize = [&]() -> Operation * {
    return threads > WARP_THREADS ? gpu::BarrierOp::create(b) : synchronizeWarp(b);
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*nest.getBody()))) {
    b.setInsertionPoint(op);
    if (auto fold = dyn_cast<FoldOp>(op)) {
      for (NestOp inner : llvm::make_early_inc_range(fold.getBody()->getOps<NestOp>()))
        shareLastAxis(inner, team);
      combineLanes(fold, team);
    } else if (isa<NestOp, WriteOp>(op)) {
      synchronize();
      Operation *after = synchronize();
      b.setInsertionPoint(after);
      moveHere(b, op);
      if (auto inner = dyn_cast<NestOp>(op); inner && inner.getRank())
        shareLastAxis(inner, team);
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

/// Emits a copy of the nest for a warp, and another for a block, which serves calls with few long
/// rows. A body with just one reduction needs no copy for a block, since gpu-split-reductions cuts
/// it into pieces. The exception is in the runs of a list, where that pass cannot allocate.
static void shareAmongWarpOrBlock(IndexBuilder &b, NestOp nest, NestOp terms) {
  auto shareCopy = [&](int64_t threads) { shareAmong(cast<NestOp>(b.clone(*nest)), threads); };
  Value length = terms.getExtents().back();
  if (isDefinedIn(nest, length) ||
      (llvm::hasSingleElement(nest.getBody()->getOps<FoldOp>()) &&
       nest.getBody()->getOps<NestOp>().empty() && canReservePartials(b, b.index(0))))
    return shareCopy(WARP_THREADS);
  Index isLong = countOf(b, length) >= leastTermsOfBlock;
  b.when(
      isLong & (countOf(b, nest.getExtents()) < fewWarps), [&] { shareCopy(BLOCK_THREADS); },
      [&] { shareCopy(WARP_THREADS); });
}

/// Gives a team to a nest whose body is already written for a warp, as that of a shared scan is,
/// and lowers its `exchange` ops to shuffles.
static void runInWarps(NestOp nest) {
  nest.setInWarps(false);
  nest.setTeam(WARP_THREADS);
  for (ExchangeOp exchange : collect<ExchangeOp>(nest)) {
    IndexBuilder b(exchange);
    exchange.replaceAllUsesWith(exchangeFrom(b, exchange.getValue(), b(exchange.getLane())));
    exchange.erase();
  }
}

namespace {

struct ReduceInWarpsPass : impl::ReduceInWarpsBase<ReduceInWarpsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest.getInWarps())
        runInWarps(nest);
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
          [&] { shareAmongWarpOrBlock(b, nest, terms); }, [&] { moveHere(b, nest); });
    }
  }
};

} // namespace
} // namespace opsmith
