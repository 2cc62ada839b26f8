// Schedules a `for` whose iterations add to a tensor that they share, as in the gradient of a
// weight.
//
//   loop parallel(%h) {                    loop parallel(%h) sequential(%block) cost ... {
//     loop sequential(%i) unordered {        %s = scratch [%rows, %n]
//       %s = scratch [%n]            =>      loop parallel(%i in %block) { ... set %s[%i, %j] }
//       ... set %s[%j]                       loop parallel(%j, %p) {
//       loop (%j, %p) {                        %sum = contract (%i in %block) ...
//         update add %k[%h, %j, %p], ...       set %k[%h, %j, %p], (get %k[%h, %j, %p]) + %sum
//
// Each such scatter gets a loop of its own, which Accumulations.cpp turns into a sum over the rows.
// All the loops are then parallel. On a CPU this is done for one block of rows at a time, so that
// what the rows pass on stays small, and what they read stays in the cache. The blocks depend on
// the shapes alone, and those that share an element run in order. So results do not depend on the
// thread count.
//
// A loop that does nothing but scatter at computed indices is left as it is.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Accumulations.h"
#include "compiler/loops/Blocks.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/FindContractions.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/RaggedRanges.h"
#include "compiler/loops/Scatters.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITACCUMULATIONS
#include "compiler/Passes.h.inc"

/// The fewest rows in a block with contractions. Each block reads and writes the whole shared
/// target, and its rows are the depth of that sum. A block with ragged ranges may be smaller, since
/// its hull then wastes less.
constexpr int64_t leastSummedRows = TILE_DEPTH;

/// The views that the loop adds to, and does not otherwise use.
static DenseSet<Value> findAccumulated(LoopOp loop) {
  DenseSet<Value> views, others;
  for (ViewAccess access : accessesIn(loop)) {
    auto update = dyn_cast<UpdateOp>(access.getOp());
    bool adds =
        update && update.getCombiner() == Combiner::Add && !isDefinedIn(loop, update.getView());
    (adds ? views : others).insert(access.getView());
  }
  llvm::for_each(others, [&](Value view) { views.erase(view); });
  return views;
}

namespace {

class AccumulationSplitter {
public:
  AccumulationSplitter(LoopOp shared, bool forGpu)
      : root(rootOf(shared)), shared(shared), b(root), accumulated(findAccumulated(shared)),
        forGpu(forGpu) {}
  bool pays() const;
  bool needsNoBlocks() const;
  void run(bool inBlocks);

private:
  bool accumulates(Operation *op) const {
    return llvm::any_of(accessesIn(op),
                        [&](ViewAccess access) { return accumulated.contains(access.getView()); });
  }
  void split(LoopOp rows, bool isBlock);
  void runInBlocks(LoopOp model);

  LoopOp root, shared;
  IndexBuilder b;
  DenseSet<Value> accumulated;
  bool forGpu;
};

} // namespace

bool AccumulationSplitter::pays() const {
  LoopOp loop = shared;
  return forGpu || llvm::any_of(loop.getBody()->getOps<LoopOp>(), [&](LoopOp inner) {
           UpdateOp update = updateOf(inner);
           return !accumulates(inner) || (update && hasAxesAsSubscripts(update, root));
         });
}

/// Whether to split the whole loop at once, without blocks. In a step of k-means, each row searches
/// for its nearest centre, and passes only scalars to scatters at computed indices. Blocks that
/// share a target run in order, so one thread would do all the searching. Storing the scalars of
/// all rows takes little room if some tensor already has an element for each row.
bool AccumulationSplitter::needsNoBlocks() const {
  Values rows = axesAround(shared, root);
  auto hasAllRows = [&](ViewAccess access) {
    return llvm::all_of(
        rows, [&](Value row) { return llvm::is_contained(access.getIndices(), Expr(row)); });
  };
  auto isSummed = [&](UpdateOp update) { return hasAxesAsSubscripts(update, root); };
  return axesOf(root).empty() && collect<ScratchOp>(root).empty() &&
         llvm::none_of(collect<UpdateOp>(root), isSummed) &&
         llvm::any_of(accessesIn(root), hasAllRows);
}

void AccumulationSplitter::run(bool inBlocks) {
  remark(root, "scatter", "its iterations add to a tensor that they share, which is summed apart");
  Values axes = axesAround(shared, root);
  LoopOp model = copyIntoLoop(b, axesLike(axes, AxisKind::Parallel), axes, *shared.getBody());
  findContractions(model);
  if (inBlocks)
    runInBlocks(model);
  else
    split(model, /*isBlock=*/false);
  root.erase();
}

void AccumulationSplitter::split(LoopOp rows, bool isBlock) {
  for (LoopOp part : splitLoop(rows, [&](Operation *op) { return accumulates(op); })) {
    if (!accumulates(part)) {
      if (isBlock)
        distribute(part);
    } else if (!sumOverRows(part, isBlock) && !(forGpu && sumOverOwners(part))) {
      IndexBuilder before(part);
      setKinds(part, AxisKind::Sequential);
      LoopOp once = buildLoop(before, {}, [](ValueRange) {});
      part->moveBefore(once.getBody(), once.getBody()->end());
    }
  }
}

/// A block takes as many values of the last axis as it has room for, and then of the one before.
void AccumulationSplitter::runInBlocks(LoopOp model) {
  findContractions(model, Ranges::ByRow);
  SmallVector<Cut, 2> cuts;
  for (Value axis : llvm::reverse(model.getAxes()))
    if (canCut(axis))
      cuts.emplace_back(b, axis);
  auto [tasks, block] =
      buildTasks(b, model, cuts, ValueRange(model.getAxes()).drop_front(root.getAxes().size()));
  bool isRagged = llvm::any_of(collect<Operation *>(block), [&](Operation *op) {
    return op != block && hasRaggedAxis(axesOf(op), block);
  });
  straightenRanges(block);
  Expr least = leastRowsFor(tasks).max(isRagged ? 1 : leastSummedRows), read = 1;
  for (LoopOp inner : block.getBody()->getOps<LoopOp>())
    if (!accumulates(inner))
      read = read.max(countInFirstTask(tasks, inner.getAxes()));
  split(block, /*isBlock=*/true);

  Expr stored = 0, rows = 1;
  for (ScratchOp scratch : collect<ScratchOp>(tasks))
    stored = rootOf(scratch) ? stored : stored + elementsPerRow(scratch, tasks);
  bool contracts = !contractionsIn(tasks).empty();
  Expr most = Expr(cachedElements).floorDiv(stored + read);
  most = contracts ? most.min(mostBlockRows).max(least) : most;
  most = most.min(Expr(mostBlockElements).floorDiv(stored.max(1)));
  // A range that grows with the row is counted at its longest.
  for (const Cut &cut : cuts)
    most = most.substitute([&](Value leaf) { return leaf == cut.size ? cut.length : Expr(); });
  for (Cut &cut : cuts) {
    int64_t unit = contracts && &cut == cuts.begin() ? TILE_ROWS : 1;
    rows = rows * cut.setSize(tasks, most.floorDiv(rows), unit);
  }
  estimateCost(tasks);
  model.erase();
}

namespace {

struct SplitAccumulationsPass : impl::SplitAccumulationsBase<SplitAccumulationsPass> {
  using SplitAccumulationsBase::SplitAccumulationsBase;

  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation())) {
      LoopOp shared = findUnorderedLoop(root);
      if (!shared || !root.isParallel())
        continue;
      if (AccumulationSplitter splitter(shared, /*forGpu=*/!inBlocks); splitter.pays())
        splitter.run(inBlocks && !splitter.needsNoBlocks());
    }
  }
};

} // namespace
} // namespace opsmith
