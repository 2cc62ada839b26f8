#include "compiler/loops/Blocks.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Hulls.h"

using namespace mlir;

namespace opsmith {

/// The least that `leastRowsFor` asks for. Each block copies the right factor's tiles again, which
/// costs about as much as 20 rows do. If both sides of that factor are long, it comes from memory
/// and costs several times that, so blocks then get more rows.
constexpr int64_t usualRows = 96;
/// A product, and an iteration of any other loop, cost about as much as moving this many bytes.
constexpr int64_t productCost = 2, iterationCost = 8;

Cut::Cut(IndexBuilder &b, Value axis)
    : axis(axis), length(rangeOf(axis).high),
      size(UnrealizedConversionCastOp::create(b, b.getIndexType(), ValueRange()).getResult(0)) {
  if (!length.isPack())
    return;
  auto def = axis.getParentRegion()->getParentOfType<DefOp>();
  OpBuilder top = OpBuilder::atBlockBegin(def.getBody());
  length = Expr(LongestOp::create(top, b.getLoc(), length.getValue()).getResult());
}

Axis Cut::blocksAxis() const {
  return {AxisKind::Parallel, AxisRange::upTo(length.ceilDiv(Expr(size))), axis.getLoc()};
}

Axis Cut::othersAxis() const {
  return {AxisKind::Parallel, AxisRange::upTo(rangeOf(axis).high[0].floorDiv(length)),
          named("others", axis.getLoc())};
}

AxisRange Cut::rangeOfBlock(Value block) const {
  Expr first = Expr(block) * Expr(size);
  return {first, first + Expr(size).min(length - first)};
}

// The size is computed in the prologue, since scratch is reserved by it. In the runs of a list it
// differs from run to run, so there it stays an expression, which the prologue can evaluate for
// each run.
Expr Cut::setSize(LoopOp tasks, const Expr &most, int64_t unit) {
  bool isInRuns = tasks->getParentOfType<RunsOp>();
  IndexBuilder b(isInRuns ? tasks : findPrologueEnd(tasks->getParentOfType<DefOp>()));
  auto evaluate = [&](const Expr &expr) -> Value {
    return isInRuns ? valueOf(b, expr) : emitExpr(b, expr);
  };
  Expr limit(evaluate(most.max(1)));
  Expr even = length.ceilDiv(length.ceilDiv(limit).max(1)).max(1);
  Value value = evaluate((even.ceilDiv(unit) * unit).min(limit));
  Operation *placeholder = size.getDefiningOp();
  size.replaceAllUsesWith(value);
  placeholder->erase();
  return Expr(size = value);
}

/// The cut of that axis, or null.
static const Cut *findCut(ArrayRef<Cut> cuts, Value axis) {
  const auto *found = llvm::find_if(cuts, [&](const Cut &cut) { return cut.axis == axis; });
  return found == cuts.end() ? nullptr : found;
}

bool canCut(Value axis) {
  AxisRange range = rangeOf(axis);
  auto def = axis.getParentRegion()->getParentOfType<DefOp>();
  return range.low.isConstant(0) &&
         (!range.isPack() || (!def.isEach(toSignature(def, range.high).getPosition()) &&
                              llvm::all_of(axis.getUsers(), ViewAccess::isOne)));
}

void pairSubscripts(Operation *scope, Value others, Value along) {
  Expr pair = Expr::node(ExprKind::Factors, {Expr(others), Expr(along)});
  for (ViewAccess access : accessesIn(scope)) {
    Exprs indices = access.getIndices(), dims = access.getView().getDims();
    for (auto [index, dim] : llvm::zip(llvm::reverse(indices), llvm::reverse(dims)))
      if (index == Expr(along) && dim.isPack())
        index = pair;
    access.setIndices(indices);
  }
}

/// `others` has the task's position among the other dimensions of each pack that is cut.
static LoopOp buildBlock(IndexBuilder &b, LoopOp model, ArrayRef<Cut> cuts, IRMapping &copies,
                         const IRMapping &others) {
  Axes axes;
  for (const Cut &cut : llvm::reverse(cuts))
    axes.push_back(
        {AxisKind::Parallel, cut.rangeOfBlock(copies.lookup(cut.axis)), cut.axis.getLoc()});
  LoopOp block = buildLoop(b, axes, [&](ValueRange own) {
    for (auto [cut, axis] : llvm::zip(llvm::reverse(cuts), own))
      copies.map(cut.axis, axis);
    copyBody(b, *model.getBody(), copies);
  });
  for (const Cut &cut : cuts)
    if (cut.isPack())
      pairSubscripts(block, others.lookup(cut.axis), copies.lookup(cut.axis));
  return block;
}

Tasks buildTasks(IndexBuilder &b, LoopOp model, ArrayRef<Cut> cuts, ValueRange ordered) {
  IRMapping copies, others;
  Axes axes;
  SmallVector<std::pair<IRMapping *, Value>> meanings;
  auto add = [&](const Axis &axis, IRMapping &mapping, Value original, AxisKind kind) {
    if (llvm::is_contained(ordered, original) != (kind == AxisKind::Sequential))
      return;
    axes.push_back({kind, axis.range, axis.location});
    meanings.emplace_back(&mapping, original);
  };
  for (AxisKind kind : {AxisKind::Parallel, AxisKind::Sequential}) {
    for (Value axis : model.getAxes())
      add(findCut(cuts, axis) ? findCut(cuts, axis)->blocksAxis() : axesLike(axis)[0], copies, axis,
          kind);
    for (const Cut &cut : cuts)
      if (cut.isPack())
        add(cut.othersAxis(), others, cut.axis, kind);
  }
  Tasks tasks;
  tasks.loop = buildLoop(b, axes, [&](ValueRange own) {
    for (auto [meaning, axis] : llvm::zip(meanings, own))
      meaning.first->map(meaning.second, axis);
    tasks.block = buildBlock(b, model, cuts, copies, others);
  });
  markAsTasks(tasks.loop);
  return tasks;
}

/// Leaves out the dimensions that depend on the task, since those count the block's rows.
Expr elementsPerRow(ScratchOp scratch, LoopOp tasks) {
  Variables variables(tasks);
  Expr elements = 1;
  for (const Expr &dim : View(scratch).getDims())
    if (Expr bound = withoutLoadedParts(dim, variables); !variables.occurIn(bound))
      elements = elements * extentOf(bound);
  return elements;
}

void markAsTasks(LoopOp loop) { loop.setCostAttr(ExprAttr::constant(loop.getContext(), 0)); }

Expr countInFirstTask(LoopOp tasks, ValueRange axes) {
  Variables variables(tasks);
  Expr count = 1;
  for (Value axis : axes) {
    Expr extent = withoutLoadedParts(extentOf(rangeOf(axis).getExtent()), variables);
    extent = extent.substitute(
        [&](Value leaf) { return llvm::is_contained(tasks.getAxes(), leaf) ? Expr(0) : Expr(); });
    // A ragged loop is left out, since nothing tells how long it usually is.
    if (!variables.occurIn(extent))
      count = count * extent;
  }
  return count;
}

void estimateCost(LoopOp tasks) {
  constexpr int64_t largest = int64_t{1} << 40;
  Expr cost = 0;
  tasks.getBody()->walk([&](Operation *op) {
    if (isLoop(op))
      cost = cost + countInFirstTask(tasks, axesAround(op, rootOf(op))).min(largest).max(0) *
                        (isa<ContractOp>(op) ? productCost : iterationCost);
  });
  Values operands = tasks.getIndices();
  tasks.setCostAttr(cost.store(tasks.getContext(), operands));
  tasks.getIndicesMutable().assign(operands);
}

Expr leastRowsFor(LoopOp tasks) {
  Expr rows = mostBlockRows;
  for (ContractOp contract : contractionsIn(tasks))
    for (const Values &side :
         {Values(axesOf(contract)), groupAxes(contract).value_or(AxisGroups()).columns}) {
      Expr length = countInFirstTask(tasks, side);
      bool isCut = length.hasLeaf(
          [](Value leaf) { return leaf.getDefiningOp<UnrealizedConversionCastOp>() != nullptr; });
      rows = rows.min(isCut ? Expr(0) : length.floorDiv(2));
    }
  return rows.max(usualRows);
}

} // namespace opsmith
