// The search starts at a statement, and goes back through the earlier ones. For each it works out,
// from the reads of its temps by the statements found so far, the window of each of its axes.
#include "compiler/loops/Pipelines.h"
#include "codegen/common/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Blocks.h"
#include "compiler/loops/Hulls.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {

/// Limits a pipeline, since each stage adds code, and the halos add up along a chain.
constexpr size_t mostStages = 12;
constexpr int64_t largestScale = 64;

/// The op as a stage, if it is one parallel loop, perhaps under the condition that it has work. A
/// loop that holds a sequential loop is no stage. It gains more from lockstep, which works best
/// outside tasks.
static std::optional<PipelineStage> asStage(Operation *op) {
  Value condition;
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && !branch.elseBlock()) {
    auto ops = branch.thenBlock()->without_terminator();
    condition = branch.getCondition();
    op = llvm::hasSingleElement(ops) ? &*ops.begin() : op;
  }
  auto root = dyn_cast<LoopOp>(op);
  auto isPlain = [](ViewAccess access) { return !access.getView().isTabled(); };
  auto isSequential = [](LoopOp loop) { return !loop.isParallel() && !loop.isReduction(); };
  if (!root || !root.isParallel() || llvm::any_of(collect<LoopOp>(root), isSequential) ||
      root.hasTasks() || root.getAxes().empty() || !collect<FailIfOp>(root).empty() ||
      !llvm::all_of(accessesIn(root), isPlain))
    return std::nullopt;
  return PipelineStage{root, condition};
}

/// Turns `min(max(%i, 0), %n - 1)` into `%i`, for a dimension `%n`. A window is clamped to its
/// dimension anyway.
static Expr withoutClamps(const Expr &index, const Expr &extent) {
  if ((!index.is(ExprKind::Min) && !index.is(ExprKind::Max)) || index.getOperands().size() != 2)
    return index;
  Expr end = index.is(ExprKind::Max) ? Expr(0) : foldConstants(extent - 1);
  for (unsigned side : {0, 1})
    if (foldConstants(index[side]) == end)
      return withoutClamps(index[1 - side], extent);
  return index;
}

namespace {

class PipelineFinder {
public:
  PipelineFinder(const PipelineStage &last, Operation *statement)
      : statement(statement), b(findPrologueEnd(statement->getParentOfType<DefOp>())) {
    pipeline.stages.push_back(last);
  }
  std::optional<Pipeline> run();

private:
  bool findTemps(PipelineStage &producer) const;
  bool findWindows(PipelineStage &producer);
  std::optional<AxisWindow> windowOfRead(const PipelineStage &reader, const Expr &index,
                                         const Expr &extent) const;
  void settle(AxisWindow &window);
  bool isKeptBack(const PipelineStage &producer, ArrayRef<Operation *> passed) const;
  bool isOnlyFinished(const PipelineStage &producer) const;
  void dropLastCut();

  Operation *statement;
  IndexBuilder b;
  Pipeline pipeline; ///< Until the search ends, its stages are in reverse.
};

} // namespace

/// Records the temps that the producer writes. Returns false if it writes anything else, if an op
/// outside the pipeline uses one of them, or if its accesses to one differ in the axes that are
/// subscripts.
bool PipelineFinder::findTemps(PipelineStage &producer) const {
  LoopOp root = producer.root;
  for (ViewAccess access : accessesIn(root)) {
    View view = access.getView();
    if (isDefinedIn(root, view) || !mayWrite(root, view))
      continue;
    if (!view.getScratch() || !isa<DefOp>(view.getScratch()->getParentOp()))
      return false;
    Values axes;
    Exprs indices = access.getIndices(), dims = view.getDims();
    for (auto [index, dim] : llvm::zip(indices, dims)) {
      Value axis = index.getValue();
      bool isOwn = llvm::is_contained(root.getAxes(), axis) && rangeOf(axis).low.isConstant(0) &&
                   extentOf(rangeOf(axis).high) == extentOf(dim) && !llvm::is_contained(axes, axis);
      axes.push_back(isOwn ? axis : Value());
    }
    if (producer.temps.try_emplace(view, axes).first->second != axes)
      return false;
  }
  auto isInPipeline = [&](Operation *user) {
    return root->isAncestor(user) ||
           (isa<GetOp>(user) && llvm::any_of(pipeline.stages, [&](const PipelineStage &stage) {
              return stage.root->isAncestor(user);
            }));
  };
  return !producer.temps.empty() && llvm::all_of(producer.temps, [&](const auto &temp) {
    return llvm::all_of(temp.first.getUsers(), isInPipeline);
  });
}

std::optional<AxisWindow> PipelineFinder::windowOfRead(const PipelineStage &reader,
                                                       const Expr &index,
                                                       const Expr &extent) const {
  Variables variables(reader.root);
  std::optional<LinearForm> form = variables.linearize(withoutClamps(index, extent));
  if (!form)
    return std::nullopt;
  const AxisWindow *moving = nullptr;
  int64_t factor = 0;
  Expr rest = form->constant;
  for (const auto &[variable, coefficient] : form->coefficients) {
    const AxisWindow *own = reader.findWindow(variable);
    if (own && moving)
      return std::nullopt;
    moving = own ? own : moving;
    factor = own ? constantOf(coefficient).value_or(0) : factor;
    rest = own ? rest : rest + Expr(variable) * coefficient;
  }
  Hull hull = hullOf(foldConstants(rest), variables);
  auto isKnown = [&](const Expr &end) {
    return end && !end.hasLeaf([](Value leaf) { return !isa<BlockArgument>(leaf); });
  };
  if (!moving || factor < 1 || factor > largestScale / moving->scale || !isKnown(hull.low) ||
      !isKnown(hull.high))
    return std::nullopt;
  bool isTile = moving->isTile && index.getValue() && moving->extent == extentOf(extent);
  return AxisWindow{moving->cut,
                    moving->scale * factor,
                    moving->before * factor + hull.low,
                    moving->after * factor + hull.high,
                    extentOf(extent),
                    isTile};
}

/// Evaluates the window's ends in the prologue, and clamps them so that every tile's window has an
/// element of the dimension. The ends come from reads, and a read in an empty loop was never
/// checked, so they may have any value.
void PipelineFinder::settle(AxisWindow &window) {
  if (window.isTile)
    return;
  Expr reach = (rangeOf(pipeline.cutAxes[window.cut]).high - 1) * window.scale;
  Index before = emitExpr(b, window.before.min(window.extent - 1 - reach).max(Expr(0) - reach));
  window.before = Expr(Value(before));
  window.after = Expr(Value(emitExpr(b, window.after.min(window.extent).max(0)).max(before)));
}

/// Gives a window to each axis of the producer along which all reads of its temps move alike.
/// Returns whether each cut axis has one, or each but the statement's last.
bool PipelineFinder::findWindows(PipelineStage &producer) {
  for (Value axis : producer.root.getAxes()) {
    std::optional<AxisWindow> all;
    bool agree = !rangeOf(axis).isPack() || canCut(axis);
    for (const auto &[temp, axes] : producer.temps) {
      size_t dim = llvm::find(axes, axis) - axes.begin();
      agree &= dim < axes.size();
      for (const PipelineStage &reader : pipeline.stages)
        for (ViewAccess read : accessesIn(reader.root)) {
          if (!agree || Value(read.getView()) != temp)
            continue;
          std::optional<AxisWindow> own =
              windowOfRead(reader, read.getIndices()[dim], View(temp).getDims()[dim]);
          agree = own && (!all || (all->cut == own->cut && all->scale == own->scale));
          if (agree && all)
            own = AxisWindow{own->cut,
                             own->scale,
                             foldConstants(own->before.min(all->before)),
                             foldConstants(own->after.max(all->after)),
                             own->extent,
                             own->isTile && all->isTile};
          all = own;
        }
    }
    auto hasCut = [&](const auto &other) { return other.second.cut == all->cut; };
    if (agree && all && llvm::none_of(producer.windows, hasCut) &&
        (all->isTile || !(rangeOf(axis).isPack() || rangeOf(pipeline.cutAxes[all->cut]).isPack())))
      producer.windows[axis] = *all;
  }
  size_t cuts = pipeline.cutAxes.size();
  bool hasLast =
      llvm::any_of(producer.windows, [&](const auto &own) { return own.second.cut == cuts - 1; });
  if (producer.windows.size() == cuts)
    return true;
  if (hasLast || cuts < 2 || producer.windows.size() < cuts - 1 ||
      pipeline.cutAxes.back() != pipeline.stages.front().root.getAxes().back())
    return false;
  dropLastCut();
  return true;
}

void PipelineFinder::dropLastCut() {
  pipeline.cutAxes.pop_back();
  for (PipelineStage &stage : pipeline.stages)
    stage.windows.remove_if(
        [&](const auto &own) { return own.second.cut == pipeline.cutAxes.size(); });
}

/// Whether the producer cannot move down into the tiles, because one of the statements `passed` on
/// the way, or the last statement, writes a view that it reads. An input that a caller may pass as
/// the last statement's output does not count: `forbidAliases` has it copied.
bool PipelineFinder::isKeptBack(const PipelineStage &producer, ArrayRef<Operation *> passed) const {
  return llvm::any_of(accessesIn(producer.root), [&](ViewAccess read) {
    auto writesIt = [&](ViewAccess write) {
      return write.writes() && Value(write.getView()) == read.getView();
    };
    return llvm::any_of(passed, [&](Operation *op) { return mayWrite(op, read.getView()); }) ||
           llvm::any_of(accessesIn(statement), writesIt);
  });
}

/// Whether the producer is a reduction, and the later stages are only elementwise formulas of its
/// results. Fusing then gains little, and the reduction has more fast versions outside tasks.
bool PipelineFinder::isOnlyFinished(const PipelineStage &producer) const {
  auto isShifted = [&](ViewAccess read) {
    return producer.temps.contains(read.getView()) &&
           llvm::any_of(read.getIndices(), [](const Expr &index) { return !index.getValue(); });
  };
  auto isFlat = [&](const PipelineStage &stage) {
    return llvm::none_of(accessesIn(stage.root), isShifted) &&
           llvm::count_if(collect<Operation *>(stage.root), isLoop) == 1 &&
           stage.root->getRegion(0).getNumArguments() <=
               producer.root->getRegion(0).getNumArguments();
  };
  return llvm::any_of(collect<LoopOp>(producer.root), std::mem_fn(&LoopOp::isReduction)) &&
         collect<ContractOp>(producer.root).empty() && llvm::all_of(pipeline.stages, isFlat);
}

std::optional<Pipeline> PipelineFinder::run() {
  PipelineStage &last = pipeline.stages.front();
  for (Value axis : last.root.getAxes()) {
    if (!canCut(axis))
      return std::nullopt;
    last.windows[axis] = {pipeline.cutAxes.size(), 1, 0, 0, extentOf(rangeOf(axis).high), true};
    pipeline.cutAxes.push_back(axis);
  }
  SmallVector<Operation *> passed;
  for (Operation *op = statement->getPrevNode();
       op != &*b.getInsertionPoint() && pipeline.stages.size() < mostStages;
       op = op->getPrevNode()) {
    std::optional<PipelineStage> producer = asStage(op);
    if (!producer || !findTemps(*producer) || isKeptBack(*producer, passed) ||
        isOnlyFinished(*producer) || !findWindows(*producer)) {
      passed.push_back(op);
      continue;
    }
    for (AxisWindow &window : llvm::make_second_range(producer->windows))
      settle(window);
    pipeline.stages.push_back(*producer);
  }
  std::ranges::reverse(pipeline.stages);
  return pipeline.stages.size() > 1 ? std::optional(pipeline) : std::nullopt;
}

std::optional<Pipeline> findLastPipeline(DefOp def) {
  Operation *prologueEnd = findPrologueEnd(def);
  if (!prologueEnd)
    return std::nullopt;
  for (Operation *op = &def.getBody()->back(); op != prologueEnd; op = op->getPrevNode())
    if (std::optional<PipelineStage> last = asStage(op))
      if (std::optional<Pipeline> pipeline = PipelineFinder(*last, op).run())
        return pipeline;
  return std::nullopt;
}

} // namespace opsmith
