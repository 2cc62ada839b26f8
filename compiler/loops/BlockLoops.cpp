// Runs a loop in blocks of rows, so that the sums of its rows become contractions.
//
//   loop parallel(%h, %i) {               loop parallel(%h, %block) cost ... {
//     %s = scratch [%n]                     %s = scratch [%rows, %n]
//     loop (%j) { contract (%p) }     =>    loop parallel(%i in %block, %j) { contract (%p) }
//     ... softmax of %s ...                 loop parallel(%i in %block) { ... softmax of %s ... }
//     loop (%p) { contract (%j) }           loop parallel(%i in %block, %p) { contract (%j) }
//
// One row at a time, each sum is a matrix times a vector, which uses no element of the matrix
// twice. All rows at once would need scratch for all of them. A block is in between: it is a task
// for one thread, and its body is distributed as Distribution.cpp describes.
//
// The ranges of the sums may depend on the row, as in causal attention: see RaggedRanges.h.
//
// The size of a block depends on the shapes alone, so results do not depend on the thread count.
// The loop as it was remains for calls whose blocks would be too small to pay, or too large to
// store.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Blocks.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/FindContractions.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/RaggedRanges.h"
#include "compiler/loops/Scatters.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BLOCKLOOPS
#include "compiler/Passes.h.inc"

/// A block pays only if one of its contractions has at least this many products. Starting the
/// block's loops takes as long as computing that many one row at a time.
constexpr int64_t fewestInBlock = 8192;

namespace {

class Blocker {
public:
  explicit Blocker(LoopOp root) : root(root), b(root) {}

  /// Emits the loop of tasks before the root, and returns it.
  LoopOp emitTasks();
  /// Whether the blocks pay in a call, and their scratch is within the limit.
  Expr isWorthIt(LoopOp tasks) const;

private:
  void chooseCuts();
  void chooseSizes(LoopOp tasks);

  LoopOp root;
  IndexBuilder b;
  SmallVector<Cut, 2> cuts;
  Value filling; ///< The axis that is cut only to fill up a block's rows, or null.
  Expr addedElements = 0;
};

} // namespace

/// A block must hold several rows and several columns of each contraction. So the root's last axis
/// that is a row or a column is cut. An earlier axis is cut too if it is some contraction's last
/// row or last column, since the block would otherwise have just one of those.
///
/// The only axis that is cut may be short, as when attention has one query for each head. A block
/// is then filled up along the axis before it, if that is a row of every contraction too.
void Blocker::chooseCuts() {
  if (!root.isParallel())
    return;
  DenseSet<Value> reused, needed;
  SmallVector<AxisGroups, 2> all;
  for (ContractOp contract : contractionsIn(root, Ranges::ByRow))
    if (std::optional<AxisGroups> groups = groupAxes(contract, Ranges::ByRow))
      for (const Values &group : {all.emplace_back(*groups).rows, groups->columns}) {
        reused.insert_range(group);
        needed.insert(group.back());
      }
  for (Value axis : llvm::reverse(root.getAxes()))
    if (canCut(axis) && (cuts.empty() ? reused : needed).contains(axis))
      cuts.emplace_back(b, axis);
  for (Value axis : llvm::reverse(root.getAxes()))
    if (cuts.size() == 1 && axis != cuts[0].axis && canCut(axis) &&
        llvm::all_of(all, [&](const AxisGroups &groups) {
          return llvm::is_contained(groups.rows, axis) &&
                 llvm::is_contained(groups.rows, cuts[0].axis);
        }))
      cuts.emplace_back(b, filling = axis);
}

LoopOp Blocker::emitTasks() {
  chooseCuts();
  LoopOp tasks, block;
  if (root.isParallel()) {
    Tasks built = buildTasks(b, root, cuts);
    tasks = built.loop;
    block = built.block;
  } else {
    tasks = buildLoop(b, {}, [&](ValueRange) { block = cast<LoopOp>(b.clone(*root)); });
    markAsTasks(tasks);
  }
  straightenRanges(block);
  distribute(block);
  chooseSizes(tasks);
  estimateCost(tasks);
  return tasks;
}

void Blocker::chooseSizes(LoopOp tasks) {
  // Tells the author's temps from the scratch that distribution has added, by their labels. An
  // added label has a space in it, which a temp's name cannot.
  DenseSet<StringRef> authored;
  root.walk([&](ScratchOp scratch) { authored.insert(scratch.getLabel()); });
  Expr rowElements = 0;
  for (ScratchOp scratch : collect<ScratchOp>(tasks)) {
    if (rootOf(scratch))
      continue; // Its size does not grow with the block.
    Expr elements = elementsPerRow(scratch, tasks);
    rowElements = rowElements + elements;
    if (!authored.contains(scratch.getLabel()))
      addedElements = addedElements + elements;
  }
  Expr least = leastRowsFor(tasks), each = rowElements.max(1), rows = 1;
  bool isSquare = cuts.size() > 1 && !filling;
  for (Cut &cut : cuts) {
    Expr most =
        isSquare ? least : Expr(cachedElements).floorDiv(each).min(mostBlockRows).max(least);
    most = most.floorDiv(cut.axis == filling ? rows : 1);
    most = most.min(Expr(mostBlockElements).floorDiv(each * rows));
    rows = rows * cut.setSize(tasks, most, cut.axis == filling ? 1 : int{TILE_ROWS});
  }
}

Expr Blocker::isWorthIt(LoopOp tasks) const {
  Expr isLargeEnough;
  for (ContractOp contract : contractionsIn(tasks)) {
    AxisGroups groups = groupAxes(contract).value_or(AxisGroups());
    Expr products = countInFirstTask(tasks, axesAround(contract, rootOf(contract)));
    // One row cannot be tiled, but in a loop of its own it runs in vectors along its columns. A
    // scatter's loop as written does that already.
    Expr hasRows = countInFirstTask(tasks, groups.rows).isAtLeast(2);
    Expr hasColumns = countInFirstTask(tasks, groups.columns).isAtLeast(2);
    Expr isWide = collect<UpdateOp>(root).empty() ? hasRows | hasColumns : hasRows & hasColumns;
    isLargeEnough = isLargeEnough | (isWide & products.isAtLeast(fewestInBlock));
  }
  if (!isLargeEnough)
    return Expr(0).isAtLeast(1);
  return isLargeEnough & Expr(mostBlockElements).isAtLeast(addedElements);
}

/// Returns a copy of the root that may have more contractions. In the copy, each scatter sums
/// before it updates, as a convolution's gradient can, and `nestSums` has split the sums over
/// several axes. Both forms are slow unless they are tiled, so the root itself stays as it is.
///
/// `isValid` gains the condition that none of those scatters is empty. The indices of an empty
/// scatter are never checked, yet the copy would use them to add a sum of no terms.
static LoopOp copyWithSums(LoopOp root, Expr &isValid) {
  auto copy = cast<LoopOp>(OpBuilder(root).clone(*root));
  for (UpdateOp update : collect<UpdateOp>(copy)) {
    bool isRoot = update->getParentOp() == copy;
    Expr iterates = areNonEmpty(axesOf(update->getParentOp()));
    if (iterates && Variables(copy).occurIn(iterates))
      continue;
    LoopOp sum = sumBeforeUpdating(update);
    if (sum)
      isValid = isValid & iterates;
    if (sum && isRoot)
      copy = rootOf(sum);
  }
  findContractions(copy);
  nestSums(copy);
  findContractions(copy, Ranges::ByRow);
  return copy;
}

static void blockLoop(LoopOp root) {
  auto isRagged = [&](LoopOp loop) { return hasRaggedAxis(loop.getAxes(), root); };
  SmallVector<LoopOp> loops = collect<LoopOp>(root);
  bool mayGainContractions = !collect<UpdateOp>(root).empty() ||
                             llvm::any_of(loops, isSumOverSeveralAxes) ||
                             llvm::any_of(loops, isRagged);
  if (!collect<FailIfOp>(root).empty() || (!mayGainContractions && !needsBlocks(root)))
    return;
  Expr isValid;
  LoopOp model = copyWithSums(root, isValid);
  if (needsBlocks(model) || !findRaggedContractions(model).empty()) {
    Blocker blocker(model);
    LoopOp tasks = blocker.emitTasks();
    // A contraction inside a sequential loop has to stay there.
    if (llvm::none_of(contractionsIn(tasks),
                      [](ContractOp each) { return findTiledGroups(each).has_value(); })) {
      tasks.erase();
      return model.erase();
    }
    remarkOnVersion(root, "blocks",
                    "a large call runs in blocks of up to " + Twine(mostBlockRows) +
                        " rows, over which its sums are contractions");
    for (LoopOp own : rootsIn(tasks))
      tag(own, Tag::Choice,
          "blocks: the statement runs in blocks of rows, each of which is one run");
    IndexBuilder b(root);
    b.when(
        valueOf(b, blocker.isWorthIt(tasks) & isValid), [&] { moveHere(b, tasks); },
        [&] { moveHere(b, root); });
  }
  model.erase();
}

namespace {

struct BlockLoopsPass : impl::BlockLoopsBase<BlockLoopsPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation()))
      if (!root->getParentOfType<LoopOp>())
        blockLoop(root);
  }
};

} // namespace
} // namespace opsmith
