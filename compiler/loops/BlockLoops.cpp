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
// The size of a block depends on the shapes alone, so results do not depend on the thread count.
// The loop as it was remains for calls whose blocks would be too small to pay, or too large to
// store.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/FindContractions.h"
#include "compiler/loops/Scatters.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BLOCKLOOPS
#include "compiler/Passes.h.inc"

/// Each block copies the right factor's tiles again, which costs about as much as 20 rows do. So a
/// block has `usualRows` even if its scratch then outgrows the cache, and more while it does not.
constexpr int64_t usualRows = 96, mostRows = 384;
/// In elements of scratch: what fits the cache, and the most that a block may take.
constexpr int64_t cachedElements = 1 << 18, mostElements = 1 << 24;
/// Starting a block's loops takes as long as this many products do one row at a time.
constexpr int64_t fewestInBlock = 8192;
/// A product costs about as much as moving this many bytes.
constexpr int64_t productCost = 2;

namespace {

class Blocker {
public:
  explicit Blocker(LoopOp root) : root(root), b(root), def(root->getParentOfType<DefOp>()) {}

  /// Emits the loop of tasks before the root, and returns it.
  LoopOp emitTasks();
  /// Whether the blocks pay in a call, and their scratch is within the limit.
  Expr isWorthIt() const { return isLargeEnough & Expr(mostElements).isAtLeast(addedElements); }

private:
  /// An axis of the root that is cut into blocks.
  struct Cut {
    Value axis;
    Expr length; ///< Of the axis, or of a pack's longest dimension.
    Value size;  ///< Of a block. It is a placeholder until the block's scratch is known.
  };

  void chooseCuts();
  Cut *findCut(Value axis) {
    auto *found = llvm::find_if(cuts, [&](const Cut &cut) { return cut.axis == axis; });
    return found == cuts.end() ? nullptr : found;
  }
  LoopOp emitBlock(ValueRange taskAxes);
  void chooseSizes(LoopOp tasks);
  void estimateWork(LoopOp tasks);

  LoopOp root;
  IndexBuilder b;
  DefOp def;
  SmallVector<Cut, 2> cuts;
  Expr isLargeEnough, addedElements = 0;
};

} // namespace

/// A block must hold several rows and several columns of each contraction. So the root's last axis
/// that is a row or a column is cut. An earlier axis is cut too if it is some contraction's last
/// row or last column, since the block would otherwise have just one of those.
void Blocker::chooseCuts() {
  if (!root.isParallel())
    return;
  auto canCut = [&](Value axis) {
    AxisRange range = rangeOf(axis);
    if (!llvm::is_contained(root.getAxes(), axis) || !range.low.isConstant(0))
      return false;
    // A block takes a pack along one dimension, and so no longer knows its row-major position.
    return !range.isPack() || (!def.isEach(toSignature(def, range.high).getPosition()) &&
                               llvm::all_of(axis.getUsers(), ViewAccess::isOne));
  };
  DenseSet<Value> reused, needed;
  for (ContractOp contract : contractionsIn(root)) {
    AxisGroups groups = *groupAxes(contract);
    for (const Values &group : {groups.rows, groups.columns}) {
      reused.insert_range(group);
      needed.insert(group.back());
    }
  }
  for (Value axis : llvm::reverse(root.getAxes())) {
    if (!canCut(axis) || !(cuts.empty() ? reused : needed).contains(axis))
      continue;
    Expr length = rangeOf(axis).high;
    if (length.isPack()) {
      OpBuilder top = OpBuilder::atBlockBegin(def.getBody());
      length = Expr(LongestOp::create(top, b.getLoc(), length.getValue()).getResult());
    }
    cuts.push_back(
        {axis, length,
         UnrealizedConversionCastOp::create(b, b.getIndexType(), ValueRange()).getResult(0)});
  }
}

LoopOp Blocker::emitTasks() {
  chooseCuts();
  Axes axes = root.isParallel() ? axesLike(root.getAxes()) : Axes();
  for (auto [axis, own] : llvm::zip(axes, root.getAxes()))
    if (const Cut *cut = findCut(own))
      axis.range.high = cut->length.ceilDiv(Expr(cut->size));
  for (const Cut &cut : cuts)
    if (AxisRange range = rangeOf(cut.axis); range.isPack())
      axes.push_back({AxisKind::Parallel, AxisRange::upTo(range.high[0].floorDiv(cut.length)),
                      named("others", b.getLoc())});
  LoopOp block;
  LoopOp tasks = buildLoop(b, axes, [&](ValueRange own) { block = emitBlock(own); });
  tasks.setCostAttr(ExprAttr::constant(b.getContext(), 0));
  distribute(block);
  chooseSizes(tasks);
  estimateWork(tasks);
  return tasks;
}

/// The tasks have an axis for each of the root's, and then one for the other dimensions of each
/// pack that is cut.
LoopOp Blocker::emitBlock(ValueRange taskAxes) {
  if (!root.isParallel())
    return cast<LoopOp>(b.clone(*root));
  IRMapping copies;
  copies.map(root.getAxes(), taskAxes);
  Axes axes;
  for (const Cut &cut : llvm::reverse(cuts)) {
    Expr size(cut.size), first = Expr(copies.lookup(cut.axis)) * size;
    axes.push_back(
        {AxisKind::Parallel, {first, first + size.min(cut.length - first)}, cut.axis.getLoc()});
  }
  LoopOp block = buildLoop(b, axes, [&](ValueRange own) {
    for (auto [cut, axis] : llvm::zip(llvm::reverse(cuts), own))
      copies.map(cut.axis, axis);
    copyBody(b, *root.getBody(), copies);
  });
  ValueRange others = taskAxes.drop_front(root.getAxes().size());
  for (const Cut &cut : cuts) {
    if (!rangeOf(cut.axis).isPack())
      continue;
    Expr along(copies.lookup(cut.axis));
    Expr pair = Expr::node(ExprKind::Factors, {Expr(others.front()), along});
    others = others.drop_front();
    for (ViewAccess access : accessesIn(block)) {
      Exprs indices = access.getIndices();
      std::ranges::replace(indices, along, pair);
      access.setIndices(indices);
    }
  }
  return block;
}

/// The blocks of an axis are about equal, and if they can be, whole register tiles.
void Blocker::chooseSizes(LoopOp tasks) {
  // The labels of added scratch have a space, so they are no temp's.
  DenseSet<StringRef> authored;
  root.walk([&](ScratchOp scratch) { authored.insert(scratch.getLabel()); });
  // The scratch for one row. The dimensions that differ among tasks are the block's own.
  Expr rowElements = 0;
  for (ScratchOp scratch : collect<ScratchOp>(tasks)) {
    if (rootOf(scratch))
      continue; // Its size does not grow with the block.
    Expr elements = 1;
    for (const Expr &dim : View(scratch).getDims())
      if (!Variables(tasks).occurIn(dim))
        elements = elements * extentOf(dim);
    rowElements = rowElements + elements;
    if (!authored.contains(scratch.getLabel()))
      addedElements = addedElements + elements;
  }
  // A size is computed before the prologue, which reserves scratch by it. In the runs of a list it
  // differs from run to run, and stays an expression that the prologue can evaluate again.
  bool isInRuns = root->getParentOfType<RunsOp>();
  b.setInsertionPoint(isInRuns ? tasks : findPrologueEnd(def));
  for (const Cut &cut : cuts) {
    Expr each = rowElements.max(1);
    Expr most = Expr(cachedElements).floorDiv(each).max(usualRows);
    most = most.min(Expr(mostElements).floorDiv(each))
               .min(cuts.size() > 1 ? usualRows : mostRows)
               .max(1);
    Expr even = cut.length.ceilDiv(cut.length.ceilDiv(most).max(1)).max(1);
    Expr size = (even.ceilDiv(int{TILE_ROWS}) * int{TILE_ROWS}).min(most);
    Value value = isInRuns ? valueOf(b, size) : emitExpr(b, size);
    rowElements = rowElements * Expr(value);
    cut.size.getDefiningOp()->replaceAllUsesWith(ValueRange(value));
    cut.size.getDefiningOp()->erase();
  }
}

void Blocker::estimateWork(LoopOp tasks) {
  constexpr int64_t largest = int64_t{1} << 40;
  Expr cost = 0;
  for (ContractOp contract : contractionsIn(tasks)) {
    AxisGroups groups = *groupAxes(contract);
    // The first task is a largest one.
    auto count = [&](ValueRange axes) {
      return countIterations(axes).substitute(
          [&](Value leaf) { return Variables(tasks).contains(leaf) ? Expr(0) : Expr(); });
    };
    Expr products = count(axesAround(contract, rootOf(contract)));
    cost = cost + products.min(largest) * productCost;
    // One row cannot be tiled, but in a loop of its own it runs in vectors along its columns. A
    // scatter's loop as written does that already.
    Expr hasRows = count(groups.rows).isAtLeast(2), hasColumns = count(groups.columns).isAtLeast(2);
    Expr isWide = collect<UpdateOp>(root).empty() ? hasRows | hasColumns : hasRows & hasColumns;
    isLargeEnough = isLargeEnough | (isWide & products.isAtLeast(fewestInBlock));
  }
  if (!isLargeEnough)
    isLargeEnough = Expr(0).isAtLeast(1);
  Values operands = tasks.getIndices();
  tasks.setCostAttr(cost.store(b.getContext(), operands));
  tasks.getIndicesMutable().assign(operands);
}

/// A scatter of products, such as a convolution's gradient, is a contraction once it sums before it
/// updates. That is slow unless it is tiled, so only the copy that runs in blocks does it. The same
/// goes for nesting a sum.
///
/// `isValid` gets the calls in which the copy may run: a scatter's indices are checked only if it
/// iterates, but the copy would update with a sum of no terms.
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
  return copy;
}

static void blockLoop(LoopOp root) {
  bool mayGainContractions =
      !collect<UpdateOp>(root).empty() || llvm::any_of(collect<LoopOp>(root), isSumOverSeveralAxes);
  if (!collect<FailIfOp>(root).empty() || (!mayGainContractions && !needsBlocks(root)))
    return;
  Expr isValid;
  LoopOp model = copyWithSums(root, isValid);
  if (needsBlocks(model)) {
    remark(root, "blocks",
           "a large call runs in blocks of up to " + Twine(mostRows) +
               " rows, over which its sums are contractions");
    Blocker blocker(model);
    LoopOp tasks = blocker.emitTasks();
    IndexBuilder b(root);
    b.when(
        valueOf(b, blocker.isWorthIt() & isValid), [&] { moveHere(b, tasks); },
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
