// Reshapes nests of loops. Python has one loop for each axis, and threads divide only the outermost
// statement's own axes. So loops that turn out to be of one kind are merged:
//
//   for (%i < %m) {                           for (%i < %m, %j < %n) {
//     %scale = %s[%i]                 =>        %scale = %s[%i]
//     for (%j < %n) { ... }                     ...
//
// The scalar ops between the two move inside, if they are cheap.
#include "compiler/ordering/Steps.h"
#include "compiler/rewriting/Maps.h"
#include "dialects/source/Limits.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::ordering {

/// What the ops between two loops may cost, in vector additions, beside loads and index arithmetic.
/// That admits a division, and no elementary function.
constexpr unsigned mostSunkCost = 16;

Operation *findOnlyChild(Operation *scope) {
  Operation *child = nullptr;
  for (Operation &op : bodyOf(scope)) {
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    if (child || isa<StoreOp, TempOp, CallOp, CheckOp>(op))
      return nullptr;
    child = op.getNumRegions() ? &op : nullptr;
  }
  return child;
}

static bool isRectangular(Operation *outer, Operation *inner) {
  return llvm::none_of(axesOf(inner), [&](Value axis) { return Variables(outer).isRagged(axis); });
}

//===--- Maps in loops ----------------------------------------------------===//

// `reshape` turns each `for` back into a map, if it still writes whole tensors by then.
void openMaps(IterateOp loop) {
  for (MapOp map : llvm::to_vector(loop.getBody()->getOps<MapOp>()))
    if (llvm::none_of(map.getBody()->getOps<ReduceOp>(), std::mem_fn(&ReduceOp::isScan)))
      markMade(expandMap(map));
}

//===--- Merging ----------------------------------------------------------===//

/// What it costs to move the op into an inner loop. An index from a float or a division is too
/// costly in any case, since it would turn each load that uses it into a gather.
static unsigned sunkCostOf(Operation *op) {
  bool isCast = isa<CastOp>(op);
  if (isa<EvalOp>(op) ? divides(Expr(op->getResult(0)))
                      : isCast && op->getResult(0).getType().isInteger() &&
                            op->getOperand(0).getType().isFloat())
    return mostSunkCost + 1;
  return isCast || isa<LoadOp, EvalOp, TestOp, ConstantOp>(op) ? 0 : costOf(op);
}

/// Whether the ops before `inner` may run in each of its iterations instead. If it holds a further
/// `for`, they stay outside that one, and so may cost anything.
static bool canSinkInto(Operation *inner) {
  Effects effects(inner);
  unsigned cost = 0;
  for (Operation *op = inner->getPrevNode(); op; op = op->getPrevNode()) {
    if (auto load = dyn_cast<LoadOp>(op); load && effects.changes(load.getTensor()))
      return false;
    cost += sunkCostOf(op);
  }
  bool hasInnerLoop = llvm::any_of(bodyOf(inner), [](Operation &op) { return isa<ForOp>(op); });
  return cost <= mostSunkCost || hasInnerLoop;
}

/// For each value of `outer`, the number of the value of `inner` that is its term.
static std::optional<SmallVector<unsigned>> findPassedOn(ReduceOp outer, ReduceOp inner) {
  SmallVector<unsigned> numbers;
  for (auto [term, combiner] :
       llvm::zip(outer.getBody()->back().getOperands(), outer.getCombiners())) {
    if (term.getDefiningOp() != inner || !inner.getCombine().empty() ||
        inner.getCombiners()[cast<OpResult>(term).getResultNumber()] != combiner)
      return std::nullopt;
    numbers.push_back(cast<OpResult>(term).getResultNumber());
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers);
}

/// Returns the op that replaces both, or null.
static Operation *mergeWithChild(Operation *outer) {
  Operation *inner = findOnlyChild(outer);
  if (!inner || inner->getName() != outer->getName() || !isRectangular(outer, inner) ||
      !canSinkInto(inner) || axesOf(outer).size() + axesOf(inner).size() > mostAxes)
    return nullptr;
  Ranges ranges = rangesOf(axesOf(outer));
  ranges.append(rangesOf(axesOf(inner)));
  SourceBuilder b(outer);
  auto moveBoth = [&](ValueRange axes) {
    b.take(outer, axes.take_front(axesOf(outer).size()));
    b.take(inner, axes.drop_front(axesOf(outer).size()));
  };
  Operation *both = nullptr;
  if (auto reduce = dyn_cast<ReduceOp>(outer); !reduce) {
    both = b.forEach(ranges, moveBoth);
  } else if (auto numbers = findPassedOn(reduce, cast<ReduceOp>(inner))) {
    both = b.reduce(ranges, reduce.getCombiners().getValue(), reduce.getResultTypes(),
                    [&](ValueRange axes) {
                      moveBoth(axes);
                      return llvm::map_to_vector(*numbers, [&](unsigned number) {
                        return bodyOf(inner).back().getOperand(number);
                      });
                    });
    outer->replaceAllUsesWith(both);
  } else {
    return nullptr;
  }
  outer->erase();
  inner->erase();
  return both;
}

void mergeNests(Operation *statement) {
  for (Operation *scope : collect<Operation *>(statement)) {
    if (!scope->hasAttr(madeAttr) || isa<ScatterOp>(scope))
      continue;
    if (isa<ForOp>(scope) && isa<ScatterOp>(bodyOf(scope).back()))
      formScatter(scope);
    else if (Operation *both = mergeWithChild(scope))
      markMade(both);
  }
}

//===--- Parallel axes inside an ordered loop -----------------------------===//

/// Whether two iterations of the loop that differ in this axis never touch an element that either
/// writes.
static bool keepsToItself(IterateOp loop, const Statement &statement, Value axis) {
  if (Variables(loop).isRagged(axis))
    return false;
  for (const Access &write : statement.getAccesses())
    for (const Access &other : statement.getAccesses())
      if (write.writes && other.value == write.value && !isDefinedIn(loop, write.value) &&
          (isa<PutOp>(write.op) || !neverMeet(write.subscripts, other.subscripts, {loop, axis})))
        return false;
  return true;
}

// In `loop (%t < %n) { for (%i < %m) { %h[%t, %i] += %h[%t - 1, %i] } }`, each `%i` has a column to
// itself. With the `for` outside, threads divide the columns.
SmallVector<std::string> hoistParallelAxes(IterateOp loop) {
  if (loop->getNumResults() || loop.getCondition() || containsOp<CallOp>(loop))
    return {};
  Statement statement(loop);
  auto inner = dyn_cast_or_null<ForOp>(findOnlyChild(loop));
  if (inner && !canSinkInto(inner))
    inner = {};
  Values hoisted, ordered, nested;
  for (Value axis : loop.getAxes())
    (keepsToItself(loop, statement, axis) ? hoisted : ordered).push_back(axis);
  for (Value axis : inner ? axesOf(inner) : ValueRange())
    (keepsToItself(loop, statement, axis) ? hoisted : nested).push_back(axis);
  if (hoisted.empty() || ordered.empty())
    return {};
  SmallVector<std::string> names = llvm::map_to_vector(hoisted, nameOf);

  SourceBuilder b(loop);
  auto fill = [&](ValueRange own, ValueRange) {
    replaceEach(ordered, own);
    b.take(*loop.getBody());
    if (inner && nested.empty())
      b.take(*inner.getBody());
    else if (inner)
      markMade(b.forEach(rangesOf(nested), [&](ValueRange axes) {
        replaceEach(nested, axes);
        b.take(*inner.getBody());
      }));
    return Values();
  };
  markMade(b.forEach(rangesOf(hoisted), [&](ValueRange own) {
    replaceEach(hoisted, own);
    b.iterate(rangesOf(ordered), {}, fill).setReversed(loop.getReversed());
  }));
  if (inner)
    inner.erase();
  loop.erase();
  return names;
}

} // namespace opsmith::ordering
