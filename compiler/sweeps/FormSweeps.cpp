// Rewrites a `for` whose rows take dot products with the same *keys*, so that no dot product is
// stored.
//
//   loop parallel(%i) {                                 loop parallel(%i, %c) {
//     loop (%j) { set %s[%j], dot(%i, %j) }               %peak, %total, %sum = loop reduce(%j) {
//     %peak = max of %s                            =>       %s = contract ...
//     %total = sum of exp(%s - %peak)                       sweep ... {online} }
//     loop (%c) { set %y[%i, %c], sum ... / %total }      set %y[%i, %c], %sum / %total }
//
// RowGraph.h replaces each temp over the keys by what it holds. The loops that are left are the
// *steps*. Each reduction over the keys starts a sweep, unless an earlier sweep could take it too.
// Each sweep becomes a root, and so does each run of other steps. They pass on a few values for
// each row.
//
// A scatter that adds to the keys' own tensor, as in attention's gradient, is a sweep the other way
// round: the keys are its rows, and it sums over the queries.
//
// The loop as it was remains for the calls in which a sweep would not pay.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Accumulations.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/FindContractions.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Scatters.h"
#include "compiler/sweeps/Sweep.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FORMSWEEPS
#include "compiler/Passes.h.inc"

/// The analysis takes time that is quadratic in the size of a body.
constexpr size_t mostOps = 2000;

namespace {

/// One piece of a row's work: a reduction over the keys, or an op that has no loop over them.
struct Step {
  /// The op in the row's body, or null for a reduction whose result is the same throughout the row.
  Operation *op;
  std::optional<KeyReduction> reduction = {};
  bool isDone = false;
};

/// Deals the steps of a row out to roots, in order, and emits those.
class Stager {
public:
  /// If the rows `share` targets, any scatter may add to an element that another row adds to.
  Stager(RowGraph &graph, IndexBuilder &b, bool share)
      : graph(graph), rows(graph.rows), b(b), share(share) {}
  /// Emits the roots, and returns the condition under which they pay, or null if it has failed.
  Expr run();

private:
  bool findSteps();
  bool addReductions(LoopOp loop, LoopOp map);
  bool areReadsFinal();
  bool emitRowSweep(MutableArrayRef<Step> rest);
  bool canJoin(const Sweep &sweep, ArrayRef<Step> before, const Step &step);
  bool emitScatterSweep(const Step &step);
  bool emitOthers(MutableArrayRef<Step> rest);
  void readKnown(IRMapping &copies);
  void store(Value result, IRMapping &copies, Value mask = {});

  RowGraph &graph;
  LoopOp rows;
  IndexBuilder &b;
  bool share;
  SmallVector<Step> steps;
  DenseSet<Value> known;
  llvm::MapVector<Value, Value> stores; ///< The scratch of each known result.
  Expr condition;
};

} // namespace

//===--- Steps ------------------------------------------------------------===//

/// Adds a step for each used result of a loop over the keys. Returns false unless each is a sum or
/// a maximum. `map` is the loop around it, or null if it stands directly in the row's body.
bool Stager::addReductions(LoopOp loop, LoopOp map) {
  if (!loop.isReduction() || loop.getAxes().size() != 1)
    return false;
  for (Value result : loop.getResults()) {
    if (result.use_empty())
      continue;
    Value sum = findTerm(result), term = sum ? sum : findGreatestTerm(result);
    if (!term)
      return false;
    auto isOfMap = [&](Value source) { return llvm::is_contained(map.getAxes(), source); };
    bool moves = map && llvm::any_of(graph.sourcesOf(term, [](Value) { return false; }), isOfMap);
    steps.push_back(
        {moves ? map : nullptr, KeyReduction{result, term, sum ? Combiner::Add : Combiner::Max}});
  }
  return true;
}

bool Stager::findSteps() {
  for (Operation &op : *rows.getBody()) {
    auto loop = dyn_cast<LoopOp>(op);
    SmallVector<LoopOp> inner = collect<LoopOp>(&op);
    llvm::erase_if(inner, [&](LoopOp each) { return !graph.isKeyLoop(each); });
    if (op.use_empty() && !writes(&op))
      continue;
    if (inner.empty()) {
      if (loop || writes(&op))
        steps.push_back({&op});
    } else if (!graph.isKeyLoop(loop)) {
      for (LoopOp each : loop.getBody()->getOps<LoopOp>())
        if (!graph.isKeyLoop(each) || !addReductions(each, loop))
          return false;
      if (!loop.isParallel() ||
          llvm::count_if(steps, [&](const Step &step) { return step.op == loop; }) != 1 ||
          hasRaggedAxis(loop.getAxes(), rows))
        return false;
    } else if (auto update = dyn_cast<UpdateOp>(loop.getBody()->back())) {
      steps.push_back({loop, KeyReduction{{}, update.getValue(), update.getCombiner()}});
    } else if (!addReductions(loop, {})) {
      return false;
    }
  }
  return true;
}

/// Whether no step writes a view that it or an earlier step reads. A read is copied to each root
/// that needs it, so its element must not change in between.
bool Stager::areReadsFinal() {
  DenseSet<Value> read;
  for (Operation &op : *rows.getBody()) {
    SmallVector<ViewAccess> accesses = accessesIn(&op);
    for (ViewAccess access : accesses)
      if (!access.writes() && !isDefinedIn(&op, access.getView()))
        read.insert(access.getView());
    for (ViewAccess access : accesses)
      if (access.getView().isTabled() || (access.writes() && read.contains(access.getView())))
        return false;
  }
  return true;
}

Expr Stager::run() {
  if (!areReadsFinal() || !findSteps())
    return {};
  for (ScratchOp scratch : llvm::to_vector(rows.getBody()->getOps<ScratchOp>()))
    if (!scratch->use_empty())
      expandScratch(scratch);
  for (MutableArrayRef<Step> rest = steps; !rest.empty(); rest = rest.drop_front()) {
    const Step &step = rest.front();
    if (step.isDone)
      continue;
    bool isEmitted = !step.reduction          ? emitOthers(rest)
                     : step.reduction->result ? emitRowSweep(rest)
                                              : emitScatterSweep(step);
    if (!isEmitted)
      return {};
  }
  for (Value scratch : llvm::make_second_range(stores))
    if (scratch.hasOneUse()) {
      LoopOp root = rootOf(*scratch.user_begin());
      scratch.user_begin()->erase();
      scratch.getDefiningOp()->erase();
      eraseUnused(root);
    }
  return condition;
}

//===--- Values that the roots pass on ------------------------------------===//

void Stager::readKnown(IRMapping &copies) {
  for (auto [result, scratch] : stores)
    copies.map(result, createGet(b, scratch, positionsOf(rows.getAxes(), copies)));
}

void Stager::store(Value result, IRMapping &copies, Value mask) {
  IndexBuilder before(rows);
  stores[result] =
      createScratch(before, "values of rows", result.getType(), extentsOf(rows.getAxes()));
  createSet(b, stores[result], positionsOf(rows.getAxes(), copies), copies.lookup(result), mask);
  known.insert(result);
}

//===--- Roots ------------------------------------------------------------===//

static SmallVector<Operation *> writesIn(Operation *op) {
  return op ? llvm::filter_to_vector(collect<Operation *>(op), llvm::IsaPred<SetOp, UpdateOp>)
            : SmallVector<Operation *>();
}

/// Whether the step can run in the sweep, ahead of the steps `before` it that are not done.
bool Stager::canJoin(const Sweep &sweep, ArrayRef<Step> before, const Step &step) {
  Values used;
  SmallVector<ViewAccess> accesses;
  for (Operation *write : writesIn(step.op)) {
    if (!isa<SetOp>(write) || (write != step.op && write->getParentOp() != step.op))
      return false;
    llvm::append_range(used, write->getOperands());
    accesses.emplace_back(write);
  }
  SetVector<Value> late = graph.sourcesOf(used, [](Value) { return true; });
  if (step.reduction)
    used.push_back(step.reduction->term);
  for (Operation *op : sliceOf(used, rows))
    accesses.append(accessesIn(op));
  auto isInTheWay = [&](const Step &other) {
    return !other.isDone && other.op && llvm::any_of(accesses, [&](ViewAccess access) {
      return mayWrite(other.op, access.getView());
    });
  };
  return llvm::none_of(before, isInTheWay) && llvm::all_of(late, [&](Value source) {
           return isAxis(source) || known.contains(source) || sweep.computes(source);
         });
}

/// The sweep takes each later step that it can: reductions, writes of one element for each row, and
/// at most one map with its reduction.
bool Stager::emitRowSweep(MutableArrayRef<Step> rest) {
  Sweep sweep(graph, rows.getAxes(), graph.key, known);
  SmallVector<Step *> joined;
  for (auto [number, step] : llvm::enumerate(rest)) {
    ValueRange axes = step.op ? axesOf(step.op) : ValueRange();
    bool hasMap = sweep.outer.size() > rows.getAxes().size();
    Sweep larger = sweep;
    bool isReduction = step.reduction && step.reduction->result && !(hasMap && step.op);
    bool isWriteOfRow = !step.reduction && axes.empty() && !step.op->getNumResults();
    if (!step.isDone && (isWriteOfRow || (isReduction && larger.tryToAdd(*step.reduction, axes))) &&
        canJoin(larger, rest.take_front(number), step)) {
      sweep = larger;
      joined.push_back(&step);
    }
    if (joined.empty())
      return false;
  }
  condition = condition & sweep.isWorthIt();
  eraseUnused(buildLoop(b, sweep.axesFor(sweep.outer, AxisKind::Parallel), [&](ValueRange own) {
    IRMapping copies;
    copies.map(sweep.outer, own);
    readKnown(copies);
    sweep.emit(b, copies, [](IRMapping &) {});
    // Each of the map's iterations has the row's results, and the first writes them.
    Expr isFirst;
    for (Value axis : own.drop_front(rows.getAxes().size()))
      isFirst = isFirst & rangeOf(axis).low.isAtLeast(Expr(axis));
    Value mask = isFirst ? valueOf(b, isFirst) : Value();
    for (Step *step : joined) {
      step->isDone = true;
      if (!step->op)
        store(step->reduction->result, copies, mask);
      for (Operation *write : writesIn(step->op)) {
        copySlice(b, write->getOperands(), rows, copies);
        Value both = copies.lookupOrDefault(ViewAccess(write).getMask());
        if (!step->reduction)
          both = joinMasks(b, both, mask);
        if (auto copy = cast<SetOp>(b.clone(*write, copies)); both)
          copy.getMaskMutable().assign(both);
      }
    }
  }));
  return true;
}

bool Stager::emitScatterSweep(const Step &step) {
  auto scatter = cast<LoopOp>(step.op);
  auto update = cast<UpdateOp>(scatter.getBody()->back());
  Values axes(rows.getAxes()), outer, summed;
  axes.append(graph.sharedAxesOf(scatter));
  for (Value axis : axes)
    (llvm::is_contained(update.getIndices(), axis) ? outer : summed).push_back(axis);
  auto isRagged = [&](Value axis) { return axis != graph.key && Variables(rows).isRagged(axis); };
  Sweep sweep(graph, outer, summed, known);
  if (update.getCombiner() != Combiner::Add || update.getInitial() || summed.empty() ||
      !findConditions(update.getMask()).empty() || !hasAxesAsSubscripts(update, rows) ||
      writesIn(scatter).size() > 1 || llvm::any_of(axes, isRagged) ||
      !sweep.tryToAdd(*step.reduction))
    return false;
  condition = condition & sweep.isWorthIt();
  eraseUnused(buildLoop(b, sweep.axesFor(outer, AxisKind::Parallel), [&](ValueRange own) {
    IRMapping copies;
    copies.map(outer, own);
    Value total = sweep.emit(b, copies, [&](IRMapping &inside) { readKnown(inside); })[0];
    Subscripts subscripts = ViewAccess(update).getSubscripts();
    for (Subscript &subscript : subscripts)
      subscript.index = copyExpr(b, subscript.index, rows, copies);
    Value mask = guardUnsure(b, subscripts),
          old = createGet(b, update.getView(), indicesOf(subscripts), mask);
    createSet(b, update.getView(), indicesOf(subscripts), AddOp::create(b, old, total), mask);
  }));
  return true;
}

/// Emits the next steps that have nothing to do with the keys.
bool Stager::emitOthers(MutableArrayRef<Step> rest) {
  auto accumulates = [&](const Step &step) { return share && !collect<UpdateOp>(step.op).empty(); };
  ArrayRef<Step> run = rest.take_until(
      [&](const Step &step) { return !step.isDone && (step.reduction || accumulates(step)); });
  bool isAccumulation = run.empty();
  LoopOp root = buildLoop(b, axesLike(rows.getAxes()), [&](ValueRange own) {
    IRMapping copies;
    copies.map(rows.getAxes(), own);
    readKnown(copies);
    for (Step &step : rest.take_front(isAccumulation ? 1 : run.size()))
      if (!std::exchange(step.isDone, true)) {
        copySlice(b, valuesUsedBy(step.op), rows, copies);
        b.clone(*step.op, copies);
        for (Value result : step.op->getResults())
          store(result, copies);
      }
  });
  eraseUnused(root);
  return !isAccumulation || sumOverRows(root, /*isBlock=*/false);
}

//===----------------------------------------------------------------------===//

/// Emits sweeps over the key range of that number, and returns the condition under which they pay.
/// That is null if they cannot be formed, and nothing if there is no such range.
static std::optional<Expr> trySweeps(IndexBuilder b, LoopOp rows, size_t number) {
  RowGraph graph(b, axesAround(rows), *rows.getBody());
  SmallVector<AxisRange> ranges = graph.findKeyRanges();
  if (number >= ranges.size())
    return std::nullopt;
  return graph.forwardTemps(ranges[number]) ? Stager(graph, b, rows.getUnordered()).run() : Expr();
}

/// Returns whether the root has become one branch of a choice, with sweeps as the other.
static bool addSweeps(LoopOp root, LoopOp rows) {
  IndexBuilder b(root);
  for (size_t number = 0;; ++number) {
    auto placeholder = arith::ConstantOp::create(b, b.getBoolAttr(false));
    auto branch = scf::IfOp::create(b, placeholder, /*withElseRegion=*/true);
    std::optional<Expr> condition = trySweeps(IndexBuilder(branch.thenYield()), rows, number);
    bool hasSweeps = condition && *condition;
    if (hasSweeps) {
      b.setInsertionPoint(branch);
      branch.getConditionMutable().set(valueOf(b, *condition));
      root->moveBefore(branch.elseYield());
    } else {
      branch.erase();
    }
    placeholder.erase();
    if (hasSweeps || !condition)
      return hasSweeps;
  }
}

static void formSweeps(LoopOp root) {
  LoopOp shared = findUnorderedLoop(root), rows = shared ? shared : root;
  auto isTwoDeep = [&](LoopOp loop) {
    return loop.isReduction() && rows->isProperAncestor(loop->getParentOp());
  };
  if (!root.isParallel() || root->getParentOfType<RunsOp>() ||
      llvm::none_of(collect<LoopOp>(root), isTwoDeep) ||
      collect<Operation *>(root).size() > mostOps || hasRaggedAxis(rows.getAxes(), root))
    return;
  if (!addSweeps(root, rows))
    return;
  remark(root, "sweeps",
         "its dot products are computed again in each pass over them, and never stored");
  // One block may read an input after another has written the output.
  for (ViewAccess access : accessesIn(root))
    if (auto view = Value(access.getView()).getDefiningOp<ViewOp>())
      view.setAliases(0);
}

namespace {

struct FormSweepsPass : impl::FormSweepsBase<FormSweepsPass> {
  void runOnOperation() override { llvm::for_each(rootsIn(getOperation()), formSweeps); }
};

} // namespace
} // namespace opsmith
