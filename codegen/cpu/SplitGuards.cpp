// Takes the guards out of a vector nest's rows.
//
// A guard on a cursor holds over one interval of a row, and so does a conjunction of such guards
// and of conditions that are the same for the whole row. The interval is solved once per row.
//
// A long row is then cut wherever an interval starts or ends, so that im2col's becomes a fill, a
// copy and a fill:
//
//   while %at < %n:
//     %end = the next edge of an interval
//     if all conditions hold at %at:  nest [%end - %at] { conditions are true }
//     else:                           nest [%end - %at] { conditions are as at %at }
//
// For a row of a few vectors that costs more than it saves. If the instruction set has masks, such
// a row stays whole, and a condition becomes `%column - %begin < %length`, in integers as narrow as
// the data. Guards on other indices, and disjunctions, are left for the vectorizer to evaluate.
#include "codegen/cpu/LaneAnalysis.h"
#include "codegen/cpu/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITGUARDS
#include "codegen/cpu/Passes.h.inc"

/// The longest row that runs wholly under masks, in vectors.
constexpr int64_t briefVectors = 8;

namespace {

/// Empty if `end <= begin`. Both lie in [0, n].
struct Interval {
  Index begin, end;
};

using Conditions = SmallVector<std::pair<Value, Interval>>;

} // namespace

static bool isSolvable(WithinOp guard, NestOp nest, const LaneAnalysis &lanes) {
  auto cursor = dyn_cast<BlockArgument>(guard.getValue());
  return cursor && cursor.getOwner() == nest.getBody() && !lanes.isUniform(cursor) &&
         lanes.stepOf(cursor) != anyStep && guard.getLow().getParentBlock() != nest.getBody() &&
         guard.getHigh().getParentBlock() != nest.getBody();
}

/// The difference of two indices may not fit in an index, but once it is known not to be negative
/// it fits in an unsigned one. So nothing here overflows, whatever the bounds are.
static Interval solve(Index start, int64_t step, Index low, Index high, Index n) {
  // Complementing all three reverses their order, and cannot overflow as negating could.
  if (step < 0)
    return solve(start ^ -1, -step, high ^ -1, low ^ -1, n);
  Index before = (low - start - 1).unsignedDiv(step) + 1;
  Index through = (high - start).unsignedDiv(step).unsignedMin(n - 1) + 1;
  return {(start < low).select(before.unsignedMin(n), 0), (start <= high).select(through, 0)};
}

/// Leaves the nest with its last axis alone, and returns the conditions that its body uses.
static Conditions solveRow(IndexBuilder &b, NestOp nest) {
  peelOuterAxes(nest, nest.getRank() - 1);
  LaneAnalysis lanes(nest);
  for (BlockArgument cursor : nest.getBody()->getArguments())
    if (lanes.isUniform(cursor))
      cursor.replaceAllUsesWith(nest.getStarts()[cursor.getArgNumber()]);
  auto isOutside = [&](Value value, Region * = nullptr) {
    return value.getParentBlock() != nest.getBody();
  };
  moveLoopInvariantCode(
      {&nest.getRegion()}, isOutside, [](Operation *op, Region *) { return isPure(op); },
      [&](Operation *op, Region *) { op->moveBefore(nest); });

  b.setInsertionPoint(nest);
  Index n = b(nest.getExtents()[0]);
  llvm::MapVector<Value, Interval> intervals;
  for (Operation &op : *nest.getBody()) {
    if (auto guard = dyn_cast<WithinOp>(op); guard && isSolvable(guard, nest, lanes)) {
      Value start = nest.getStarts()[cast<BlockArgument>(guard.getValue()).getArgNumber()];
      intervals.insert({guard, solve(b(start), lanes.stepOf(guard.getValue()), b(guard.getLow()),
                                     b(guard.getHigh()), n)});
    } else if (auto both = dyn_cast<arith::AndIOp>(op)) {
      Value lhs = both.getLhs(), rhs = both.getRhs();
      if (!intervals.contains(lhs))
        std::swap(lhs, rhs);
      if (!intervals.contains(lhs))
        continue;
      Interval first = intervals.find(lhs)->second;
      if (const auto *second = intervals.find(rhs); second != intervals.end())
        intervals.insert(
            {both, {first.begin.max(second->second.begin), first.end.min(second->second.end)}});
      else if (isOutside(rhs))
        intervals.insert({both, {first.begin, b(rhs).select(first.end, 0)}});
    }
  }
  Conditions used;
  for (auto [condition, interval] : intervals)
    if (llvm::any_of(condition.getUsers(), [&](Operation *user) {
          return !isa<arith::AndIOp>(user) || !intervals.contains(user->getResult(0));
        }))
      used.emplace_back(condition, interval);
  return used;
}

static void maskRow(NestOp nest, Type narrow) {
  IndexBuilder before(nest);
  Conditions conditions = solveRow(before, nest);
  IndexBuilder inside(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Value zero = before.index(0), one = before.index(1);
  Index column =
      inside(nest.addCursor(zero, one, CursorAttr::get(nest.getContext(), 0, Pace::Fixed, 1),
                            named("column", nest.getLoc())));
  for (auto [condition, interval] : conditions) {
    Value length = (interval.end - interval.begin).max(0).to(narrow);
    condition.replaceAllUsesWith((column - interval.begin).to(narrow).unsignedLess(length));
  }
  nest.setBrief(true);
}

static void cutRow(NestOp nest) {
  IndexBuilder b(nest);
  Conditions conditions = solveRow(b, nest);
  Value n = nest.getExtents()[0], zero = b.index(0);
  auto loop = scf::WhileOp::create(b, b.getIndexType(), zero, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < n, loop.getBeforeArguments());

  b.setInsertionPointToStart(loop.getAfterBody());
  Index at = b(loop.getAfterArguments()[0]), end = b(n), all = b.boolean(true);
  SmallVector<Value> truths;
  for (auto [condition, interval] : conditions) {
    Index unfinished = at < interval.end, holds = unfinished & (at >= interval.begin);
    end = end.min(holds.select(interval.end, unfinished.select(interval.begin, n)));
    all = all & holds;
    truths.push_back(conditions.size() == 1 ? b.boolean(false) : holds);
  }
  Value length = end - at, truth = b.boolean(true);
  auto emitSegment = [&](bool allHold) {
    IRMapping clones;
    sliceAxis(cast<NestOp>(b.clone(*nest, clones)), 0, at, length);
    for (auto [condition, own] : llvm::zip(conditions, truths))
      clones.lookup(condition.first).replaceAllUsesWith(allHold ? truth : own);
  };
  b.when(all, [&] { emitSegment(true); }, [&] { emitSegment(false); });
  scf::YieldOp::create(b, ValueRange{end});
  nest.erase();
}

static void splitGuards(NestOp nest, const CpuTarget &target) {
  LaneAnalysis analysis(nest);
  if (llvm::none_of(nest.getBody()->getOps<WithinOp>(),
                    [&](WithinOp guard) { return isSolvable(guard, nest, analysis); }))
    return;
  if (target.canMask(nest)) {
    IndexBuilder b(nest);
    IntegerType narrow = b.getIntegerType(8 * widestScalar(nest));
    uint64_t longest = std::min(briefVectors * *nest.getLanes(), llvm::maxUIntN(narrow.getWidth()));
    b.when(
        b(nest.getExtents().back()) <= longest,
        [&] { maskRow(cast<NestOp>(b.clone(*nest)), narrow); }, [&] { moveHere(b, nest); });
  }
  cutRow(nest);
}

namespace {

struct SplitGuardsPass : impl::SplitGuardsBase<SplitGuardsPass> {
  using SplitGuardsBase::SplitGuardsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.getLanes() && !nest.getVariants())
        splitGuards(nest, *target);
  }
};

} // namespace
} // namespace opsmith
