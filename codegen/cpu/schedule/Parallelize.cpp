// Shares each outermost walk among threads.
//
//   walk %plan share 0 of 1 {...}   =>   %threads = runtime "grain"(%frame, %plan, %cost)
//                                        omp.parallel num_threads(%threads) {
//                                          walk %plan share %me of %team {...}
//
// The cost of an iteration is counted in bytes moved. The runtime adds threads one at a time as the
// total grows, and runs a team of one inline, so a small call wakes nobody.
//
// If the lengths of the inner loops vary, as in a triangle or a sparse matrix, equal shares of the
// iterations are unequal work. Each thread then takes many small shares, from all over the walk.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/nest/Variants.h"
#include "mlir/Transforms/RegionUtils.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PARALLELIZE
#include "codegen/cpu/Passes.h.inc"

// A core fills its cache at about 32 bytes a cycle, and does about four times that in arithmetic.
constexpr int64_t operationsPerMove = 4;
/// An iteration that runs as scalar code takes at least a cycle.
constexpr int64_t scalarCost = 32;
/// Entering an inner nest takes about ten cycles.
constexpr int64_t entryCost = 320;
/// What a ragged loop or a `while` counts as, since its length is not known beforehand.
constexpr int64_t usualLength = 64;
/// With this many shares each, two threads' parts of a triangle differ by 3 percent.
constexpr int64_t raggedShares = 32;

/// Whether the nest is inside the one that threads share, and its length varies with that.
static bool isRagged(NestOp inner, Region &scope) {
  return inner->getParentOfType<NestOp>() && !isa<WalkOp>(inner->getParentOp()) &&
         !areValuesDefinedAbove(inner.getExtents(), scope);
}

static int64_t vectorCost(NestOp nest) {
  int64_t bytes = 0, operations = 0;
  for (Operation &op : *nest.getBody()) {
    if (isa<ReadOp, WriteOp>(op))
      for (Value part :
           isa<ReadOp>(op) ? ValueRange(op.getResults()) : cast<WriteOp>(op).getParts())
        bytes += byteWidth(part.getType());
    else if (!isa<WithinOp, FoldOp, NestOp>(op))
      ++operations;
  }
  return bytes + operations * widestScalar(nest) / operationsPerMove;
}

/// Emits the cost of one iteration, with all the nests inside it. An inner extent that is defined
/// in `scope` is not yet known. `isVector` says that an outer loop is vectorized.
static Index iterationCost(IndexBuilder &b, NestOp nest, Region &scope, Index isVector) {
  Index cost = b.index(vectorCost(nest));
  bool isKnown = areValuesDefinedAbove(nest.getSteps(), scope);
  if (isKnown)
    isVector = isVector | matchesAnyVariant(b, nest);
  if (nest.isInnermost())
    return isKnown ? isVector.select(cost, cost + scalarCost) : cost;
  nest.getBody()->walk<WalkOrder::PreOrder>([&](NestOp inner) {
    SmallVector<Value> extents = inner.getExtents();
    if (auto walk = dyn_cast<WalkOp>(inner->getParentOp()))
      extents = {walk.getPlan().getDefiningOp<PlanOp>().getElements()};
    Index total = iterationCost(b, inner, scope, isVector);
    for (Value extent : extents)
      if (extent.getType().isIndex() && areValuesDefinedAbove(ValueRange(extent), scope))
        total = total * extent;
    if (isRagged(inner, scope))
      total = total * usualLength;
    cost = cost + total + entryCost;
    return WalkResult::skip();
  });
  return cost;
}

static void parallelize(WalkOp walk) {
  IndexBuilder b(walk);
  Index cost = b.index(0);
  for (NestOp nest : walk.getBody()->getOps<NestOp>()) {
    cost = cost + iterationCost(b, nest, walk.getRegion(), b.boolean(false));
    remark(nest, "grain",
           "a thread for each " + Twine(GRAIN_BYTES / 1024) + " KB of work, where " +
               (nest.isInnermost()
                    ? "an iteration counts as " + std::to_string(vectorCost(nest)) + " bytes, or " +
                          std::to_string(vectorCost(nest) + scalarCost) + " if it is scalar"
                    : "an iteration counts as all of its inner loops"));
  }
  Value threads = b.runtime("grain", {b.frame(), walk.getPlan(), cost}, b.getIndexType());

  omp::ParallelOperands clauses;
  clauses.numThreads = b(threads).to(b.getI32Type());
  b.createBlock(&omp::ParallelOp::create(b, clauses).getRegion());
  Value share = b.runtime("share", threads, b.getIndexType());
  Index team = b(b.runtime("shares", threads, b.getIndexType()));
  // A thread finds its scratch once, and not in each iteration.
  for (ThreadScratchOp scratch : collect<ThreadScratchOp>(walk))
    moveHere(b, scratch);
  auto walkShare = [&](Value own, Value shares) {
    walk.getShareMutable().assign(own);
    walk.getSharesMutable().assign(shares);
    moveHere(b, walk);
  };
  if (llvm::any_of(collect<NestOp>(walk),
                   [&](NestOp inner) { return isRagged(inner, walk.getRegion()); })) {
    Index most = loadWord(b, walk.getPlan(), PLAN_SHARES);
    Index shares = (team > 1).select((team * raggedShares).min(most).max(team), 1);
    b.loop(share, shares, team, [&](Index own) { walkShare(own, shares); });
  } else {
    walkShare(share, team);
  }
  omp::TerminatorOp::create(b);
}

namespace {

struct ParallelizePass : impl::ParallelizeBase<ParallelizePass> {
  void runOnOperation() override {
    for (WalkOp walk : collect<WalkOp>(getOperation())) {
      if (walk->getParentOfType<WalkOp>() || walk->getParentOfType<omp::ParallelOp>())
        continue;
      auto plan = walk.getPlan().getDefiningOp<PlanOp>();
      bool checks = !collect<RefuseIfOp>(walk).empty();
      if (!checks && (!plan.getOrdered() || plan.getFree())) {
        parallelize(walk);
        continue;
      }
      remark(walk, "grain", "one thread for a loop whose iterations must run in order");
      tag(walk, Tag::WhySerial,
          checks ? "it checks data, and must find the first element that fails"
                 : "its iterations may write the same element, so they must run in order");
    }
  }
};

} // namespace
} // namespace opsmith
