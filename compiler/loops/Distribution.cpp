// Loop distribution, for the sake of contractions. It takes three steps.
//
// 1. *Split* a loop around statements, so that each one with a contraction gets a copy of the loop
//    to itself. What one copy computes for a later one goes through scratch.
//
//      loop (%i) {
//        loop (%j) { contract; set %s[%j] }    loop (%i) { loop (%j) { ...; set %s[%i, %j] } }
//        %peak = loop reduce ...          =>   loop (%i) { %peak = ...; set %peaks[%i], %peak }
//        loop (%p) { contract; set %y }        loop (%i) { loop (%p) { contract; set %y } }
//      }
//
// 2. *Collapse* a loop that now holds just one other, so that its axes can be rows and columns.
//
// 3. *Isolate* one contraction in the loop, by computing every other reduction beforehand, each
//    into a scratch over the axes that it depends on.
//
//      loop (%i, %j) {                          loop (%i) { set %norms[%i], loop reduce ... }
//        %norm = loop reduce { get %a[%i, %p] } =>
//        %dot = contract ...                    loop (%i, %j) { get %norms[%i]; contract ... }
#include "compiler/loops/Distribution.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/Scatters.h"
#include "compiler/rewriting/Elements.h"

using namespace mlir;

namespace opsmith {

/// A *statement* is a loop that writes. Any other loop only has results.
static bool isStatement(Operation *op) {
  return isLoop(op) && (!op->getNumResults() || writes(op));
}
static bool holdsContraction(Operation *op) { return !contractionsIn(op).empty(); }

static SmallVector<Operation *> loopsIn(Operation *op) {
  return llvm::filter_to_vector(llvm::make_pointer_range(op->getRegion(0).front()), isLoop);
}

void skipIfEmpty(LoopOp root, ValueRange axes) {
  IndexBuilder b(root);
  if (Expr iterates = areNonEmpty(axes))
    b.when(valueOf(b, iterates), [&] { moveHere(b, root); });
}

void expandScratch(ScratchOp scratch) {
  auto loop = cast<LoopOp>(scratch->getParentOp());
  IndexBuilder b(loop);
  Exprs dims = extentsOf(loop.getAxes());
  dims.append(View(scratch).getDims());
  Value expanded = createScratch(b, scratch.getLabel(), View(scratch).getElementType(), dims);
  for (Operation *user : llvm::to_vector(scratch->getUsers())) {
    Exprs indices = positionsOf(loop.getAxes());
    indices.append(ViewAccess(user).getIndices());
    user->setOperand(0, expanded);
    ViewAccess(user).setIndices(indices);
  }
  scratch.erase();
}

//===--- Splitting --------------------------------------------------------===//

namespace {

/// An *anchor* is an op that must run once, in its place: a loop, a write, or a read of memory that
/// the loop may write. Consecutive anchors form *segments*, each of which becomes a loop. Any other
/// op is copied to each segment that uses it.
class Splitter {
public:
  Splitter(LoopOp loop, function_ref<bool(Operation *)> mustStandAlone)
      : loop(loop), b(loop), mustStandAlone(mustStandAlone) {}
  SmallVector<LoopOp> run();

private:
  struct Segment {
    bool standsAlone;
    SmallVector<Operation *> anchors = {};
    /// Its anchors, the other ops that they use, and the earlier segments' anchors that those use.
    DenseSet<Operation *> needed = DenseSet<Operation *>();
  };

  void findSegments();
  void expandSharedScratch();
  void findNeeded(size_t number);
  LoopOp emitSegment(size_t number);

  LoopOp loop;
  IndexBuilder b;
  function_ref<bool(Operation *)> mustStandAlone;
  SmallVector<Segment, 0> segments;
  DenseMap<Operation *, size_t> segmentOf;
  DenseMap<Value, Value> spills; ///< The scratch for each value that a later segment uses.
};

} // namespace

SmallVector<LoopOp> Splitter::run() {
  findSegments();
  expandSharedScratch();
  for (size_t number = 0; number < segments.size(); ++number)
    findNeeded(number);
  auto loops = llvm::map_to_vector(llvm::seq(segments.size()),
                                   [&](size_t number) { return emitSegment(number); });
  loop.erase();
  return loops;
}

/// Groups the anchors into segments. In a loop without axes, each statement gets a segment to
/// itself, since splitting there loses no locality.
void Splitter::findSegments() {
  for (Operation &op : *loop.getBody()) {
    auto read = dyn_cast<GetOp>(op);
    if (!isLoop(&op) && !isa<SetOp, UpdateOp>(op) &&
        !(read && mayWrite(loop, View(read.getView()))))
      continue;
    bool standsAlone = holdsContraction(&op) || (mustStandAlone && mustStandAlone(&op)) ||
                       (loop.getAxes().empty() && isStatement(&op));
    if (standsAlone || segments.empty() || segments.back().standsAlone)
      segments.push_back({standsAlone});
    segments.back().anchors.push_back(&op);
    segmentOf[&op] = segments.size() - 1;
  }
}

void Splitter::expandSharedScratch() {
  for (ScratchOp scratch : llvm::to_vector(loop.getBody()->getOps<ScratchOp>())) {
    auto users = llvm::map_to_vector(scratch->getUsers(), [&](Operation *user) {
      return segmentOf.lookup(loop.getBody()->findAncestorOpInBlock(*user));
    });
    if (!users.empty() && (!llvm::all_equal(users) || segments[users[0]].standsAlone))
      expandScratch(scratch);
  }
}

void Splitter::findNeeded(size_t number) {
  Segment &segment = segments[number];
  segment.needed.insert_range(segment.anchors);
  for (SmallVector<Operation *> left = segment.anchors; !left.empty();)
    left.pop_back_val()->walk([&](Operation *user) {
      for (Value operand : user->getOperands()) {
        Operation *source = operand.getDefiningOp();
        if (!source || source->getBlock() != loop.getBody())
          continue;
        bool isEarlier = segmentOf.lookup_or(source, number) != number;
        if (segment.needed.insert(source).second && !isEarlier)
          left.push_back(source);
        if (isEarlier && !spills.contains(operand))
          spills[operand] =
              createScratch(b, "saved values", operand.getType(), extentsOf(loop.getAxes()));
      }
    });
}

LoopOp Splitter::emitSegment(size_t number) {
  LoopOp copy = buildLoop(b, axesLike(loop.getAxes()), [&](ValueRange own) {
    IRMapping copies;
    copies.map(loop.getAxes(), own);
    for (Operation &op : *loop.getBody()) {
      if (!segments[number].needed.contains(&op))
        continue;
      bool isEarlier = segmentOf.lookup_or(&op, number) != number;
      if (!isEarlier)
        b.clone(op, copies);
      for (Value result : op.getResults())
        if (Value spill = spills.lookup(result); spill && isEarlier)
          copies.map(result, createGet(b, spill, positionsOf(own)));
        else if (spill)
          createSet(b, spill, positionsOf(own), copies.lookup(result));
    }
  });
  eraseUnused(copy);
  return copy;
}

SmallVector<LoopOp> splitLoop(LoopOp loop, function_ref<bool(Operation *)> mustStandAlone) {
  return Splitter(loop, mustStandAlone).run();
}

//===--- Collapsing -------------------------------------------------------===//

/// The inner loop that ends the loop's body, if `collapse` can merge the two, and else null. The
/// ops before the inner loop will then run in each of its iterations. So unless it has no axes,
/// they must include no loop, and read nothing that it writes.
static LoopOp findOnlyStatement(LoopOp loop) {
  auto inner = dyn_cast<LoopOp>(loop.getBody()->back());
  // Of the sequential loops, only a scatter's may become a root.
  bool isScatter = updateOf(inner) && loop->getParentOfType<LoopOp>();
  if (!inner || inner.getNumResults() ||
      (!inner.isParallel() && !(isScatter && loop.getAxes().empty())) ||
      axesAround(inner, loop).size() > mostAxes || hasRaggedAxis(inner.getAxes(), loop))
    return {};
  for (Operation &op : llvm::drop_end(*loop.getBody())) {
    auto read = dyn_cast<GetOp>(op);
    bool runsOnce = isLoop(&op) || (read && mayWrite(inner, View(read.getView())));
    if (isStatement(&op) || isa<SetOp, UpdateOp, ScratchOp>(op) ||
        (runsOnce && !inner.getAxes().empty()))
      return {};
  }
  return inner;
}

LoopOp collapse(LoopOp outer, LoopOp inner) {
  IndexBuilder b(outer);
  Values axes = axesAround(inner, outer);
  LoopOp merged = buildLoop(b, axesLike(axes), [&](ValueRange own) {
    IRMapping copies;
    copies.map(axes, own);
    for (Operation &op : llvm::drop_end(*outer.getBody()))
      b.clone(op, copies);
    copyBody(b, *inner.getBody(), copies);
  });
  skipIfEmpty(merged, inner.getAxes());
  outer.erase();
  return merged;
}

//===--- Isolating --------------------------------------------------------===//

static SmallVector<Operation *> loopsUsedBy(Operation *op, LoopOp root) {
  return llvm::filter_to_vector(sliceOf(op->getResults(), root),
                                [&](Operation *source) { return source != op && isLoop(source); });
}

/// Whether the inner loop `op` can run before the root, because the root changes nothing that it
/// reads. That always holds in a parallel root without statements: each iteration reads before it
/// writes, and no other iteration writes what it reads.
static bool canComputeEarlier(Operation *op, LoopOp root) {
  if (!findRectangularAxes(op) || writes(op))
    return false;
  bool readsFirst = root.isParallel() && llvm::none_of(loopsIn(root), isStatement);
  for (Operation *source : sliceOf(op->getResults(), root))
    for (ViewAccess access : accessesIn(source))
      if (access.writes() || isDefinedIn(root, access.getView()) ||
          (!readsFirst && mayWrite(root, access.getView())))
        return false;
  return true;
}

/// Replaces a loop with results by reads of scratch, which a new root fills beforehand.
static void computeEarlier(Operation *op, LoopOp root) {
  if (!canComputeEarlier(op, root))
    return;
  for (Operation *source : loopsUsedBy(op, root))
    computeEarlier(source, root);
  Values around = axesAround(op->getParentOp(), root);
  Dependence dependence(root, around);
  Values axes = llvm::filter_to_vector(
      around, [&](Value axis) { return dependence.of(op->getResults()) & dependence.of(axis); });

  IndexBuilder b(root), inPlace(op);
  Values results =
      llvm::filter_to_vector(ValueRange(op->getResults()), std::not_fn(&Value::use_empty));
  Values stores = llvm::map_to_vector(results, [&](Value result) -> Value {
    return createScratch(b, "inner sums", result.getType(), extentsOf(axes));
  });
  LoopOp filler = buildLoop(b, axesLike(axes, AxisKind::Parallel), [&](ValueRange own) {
    IRMapping copies;
    copies.map(axes, own);
    for (auto [store, value] : llvm::zip(stores, copySlice(b, results, root, copies)))
      createSet(b, store, positionsOf(own), value);
  });
  skipIfEmpty(filler, around);
  for (auto [store, result] : llvm::zip(stores, results))
    result.replaceAllUsesWith(createGet(inPlace, store, positionsOf(axes)));
  op->erase();
  distribute(filler);
}

namespace {

struct Repetition {
  Value idleAxis;       ///< The first axis around a reduction that it does not depend on, or null.
  bool isLocal = false; ///< Whether it depends on the axis of a loop inside the root.
};

} // namespace

static Repetition findRepetition(LoopOp reduction, LoopOp root) {
  if (reduction == root || !reduction.isReduction())
    return {};
  Values around = axesAround(reduction->getParentOp(), root);
  if (around.size() > mostAxes)
    return {};
  Dependence dependence(root, around);
  Repetition found;
  for (Value axis : llvm::reverse(around))
    if (dependence.of(reduction.getResults()) & dependence.of(axis))
      found.isLocal |= !llvm::is_contained(root.getAxes(), axis);
    else if (!rangeOf(axis).getExtent().isConstant(1))
      found.idleAxis = axis;
  return found;
}

/// Tells `explain` of the reductions that are still repeated.
static void noteRepetitions(LoopOp root) {
  for (LoopOp loop : collect<LoopOp>(root))
    if (Value axis = findRepetition(loop, root).idleAxis)
      tag(loop, Tag::Miss,
          "a reduction is computed again for each " + rewriting::nameOf(axis) +
              ", on which it does not depend\ncompute it once, before that loop or into a temp");
}

/// It leaves alone a reduction that depends on an inner loop's axis, since the scratch for that
/// could be far larger than any tensor of the call.
void hoistRepeatedReductions(LoopOp root) {
  auto hoistOne = [&](LoopOp loop) {
    auto [idleAxis, isLocal] = findRepetition(loop, root);
    if (!idleAxis || isLocal || !canComputeEarlier(loop, root))
      return WalkResult::advance();
    computeEarlier(loop, root);
    return WalkResult::interrupt();
  };
  while (root->walk<WalkOrder::PreOrder>(hoistOne).wasInterrupted())
    eraseUnused(root);
  if (isExplained(root))
    noteRepetitions(root);
}

/// The contraction that can stay in the root, with the rest of the body as its epilogue.
static ContractOp findMainContraction(LoopOp root) {
  SmallVector<Operation *> loops = loopsIn(root);
  if (!root.isParallel() || llvm::any_of(loops, isStatement))
    return {};
  Dependence dependence(root, root.getAxes());
  for (ContractOp contract : llvm::reverse(root.getBody()->getOps<ContractOp>())) {
    auto usesIt = [&](Operation *op) {
      return llvm::is_contained(loopsUsedBy(op, root), contract);
    };
    // Along an axis that it does not depend on, it would be computed again and again.
    bool isRepeated = loops.size() > 1 && dependence.of(contract.getResult()) !=
                                              dependence.of(ValueRange(root.getAxes()));
    if (groupAxes(contract) && !isRepeated && llvm::none_of(loops, usesIt))
      return contract;
  }
  return {};
}

static void isolate(LoopOp root) {
  auto findNext = [&](ContractOp main) -> Operation * {
    SmallVector<Operation *> others;
    if (main) {
      others = loopsIn(root);
      others.append(loopsIn(main));
    } else {
      llvm::append_range(others, contractionsIn(root));
    }
    auto *next = llvm::find_if(
        others, [&](Operation *op) { return op != main && canComputeEarlier(op, root); });
    return next == others.end() ? nullptr : *next;
  };
  ContractOp main = findMainContraction(root);
  while (Operation *next = findNext(main)) {
    computeEarlier(next, root);
    eraseUnused(root);
  }
}

//===----------------------------------------------------------------------===//

void distribute(LoopOp root) {
  bool hasContraction = holdsContraction(root);
  if (!hasContraction && !root.getAxes().empty())
    return;
  if (!root.isParallel() || llvm::none_of(loopsIn(root), isStatement))
    return isolate(root);
  for (LoopOp copy : findOnlyStatement(root) ? SmallVector{root} : splitLoop(root)) {
    LoopOp inner = findOnlyStatement(copy);
    if (inner && (copy.getAxes().empty() || holdsContraction(copy)))
      distribute(collapse(copy, inner));
    else
      isolate(copy);
  }
}

void separateLoops(LoopOp root) {
  for (LoopOp copy : splitLoop(root, isLoop))
    if (LoopOp inner = findOnlyStatement(copy))
      collapse(copy, inner);
}

bool needsBlocks(LoopOp root) {
  return llvm::any_of(contractionsIn(root), [&](ContractOp contract) {
    for (Operation *level = contract->getParentOp(); level != root->getParentOp();
         level = level->getParentOp())
      if (auto loop = dyn_cast<LoopOp>(level); !loop || !loop.isParallel())
        return true;
    return !loopsIn(contract).empty() || !collect<ScratchOp>(root).empty();
  });
}

} // namespace opsmith
