// Takes the guards out of a vector nest's rows.
//
// A guard on a cursor holds over one interval of a row, and so does a conjunction of such guards
// and of conditions that are the same for the whole row. The interval is solved once per row.
//
// A long row is then cut at the interval's ends, so that im2col's becomes a fill, a copy and a
// fill:
//
//   nest [%n] { read if %inside }   =>   nest [%begin]        { read if false }
//                                        nest [%end - %begin] { read if true }
//                                        nest [%n - %end]     { read if false }
//
// With several conditions, a loop steps from edge to edge, and runs one clone where all hold and
// another elsewhere.
//
// For a row of a few vectors, cutting costs more than it saves. If the instruction set has masks,
// such a row stays whole, and a condition becomes `%column - %begin < %length`, in integers as
// narrow as the data. A row of one vector, whose mask all rows share, gets a clone of its own.
// Where only loads can be masked, that is the only clone, and its row is two vectors that may
// overlap.
//
// Where a guard picks an index, as in a reflected border, the row is always cut. Its middle is then
// dense, and its ends run as scalars.
//
// Guards on other indices, and disjunctions, are left for the vectorizer to evaluate.
#include "codegen/common/Folds.h"
#include "codegen/common/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITGUARDS
#include "codegen/cpu/Passes.h.inc"

/// The longest row that runs wholly under masks, in vectors.
constexpr int64_t mostMaskedVectors = 8;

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
         lanes.stepOf(cursor).has_value() && guard.getLow().getParentBlock() != nest.getBody() &&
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
  through = through.unsignedMin(n);
  return {(start < low).select(before.unsignedMin(n), 0), (start <= high).select(through, 0)};
}

/// A guard that does not move from row to row, as at an image's sides, is solved once for all rows.
static Interval solveGuard(IndexBuilder &b, NestOp row, NestOp rows, WithinOp guard, int64_t step) {
  unsigned cursor = cast<BlockArgument>(guard.getValue()).getArgNumber();
  auto solveFrom = [&](IndexBuilder &at, NestOp nest) {
    auto [begin, end] = solve(at(nest.getStarts()[cursor]), step, at(guard.getLow()),
                              at(guard.getHigh()), at(row.getExtents()[0]));
    return Values{begin, end};
  };
  Values ends;
  if (!rows || isDefinedIn(rows, guard.getLow()) || isDefinedIn(rows, guard.getHigh())) {
    ends = solveFrom(b, row);
  } else {
    IndexBuilder before(rows);
    Value moves = before(rows.getSteps(cursor)[0]) != 0;
    ends = b.chooseAll(moves, [&] { return solveFrom(b, row); }, solveFrom(before, rows));
  }
  return {b(ends[0]), b(ends[1])};
}

/// Leaves the nest with its last axis alone, and returns the conditions that its body uses. With
/// `absorbs`, a condition on the whole row empties the interval that it is joined to.
static Conditions solveRow(IndexBuilder &b, NestOp nest, bool absorbs) {
  NestOp rows;
  if (nest.getRank() > 1) {
    peelOuterAxes(nest, nest.getRank() - 2);
    peelOuterAxes(nest, 1);
    rows = nest->getParentOfType<NestOp>();
  }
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
  llvm::MapVector<Value, Interval> intervals;
  for (Operation &op : *nest.getBody()) {
    if (auto guard = dyn_cast<WithinOp>(op); guard && isSolvable(guard, nest, lanes)) {
      intervals.insert({guard, solveGuard(b, nest, rows, guard, *lanes.stepOf(guard.getValue()))});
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
      else if (absorbs && isOutside(rhs))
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

/// Conditions on the whole row stay apart, so that a mask which all rows share is computed once.
static void maskRow(NestOp nest, Type narrow, uint64_t longest) {
  IndexBuilder before(nest);
  Conditions conditions = solveRow(before, nest, /*absorbs=*/false);
  IndexBuilder inside(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Value zero = before.index(0), one = before.index(1);
  Index column =
      inside(nest.addCursor(zero, one, CursorAttr::get(nest.getContext(), 0, Pace::Fixed, 1),
                            named("column", nest.getLoc())));
  for (auto [condition, interval] : conditions) {
    Value length = (interval.end - interval.begin).max(0).to(narrow);
    condition.replaceAllUsesWith((column - interval.begin).to(narrow).unsignedLess(length));
  }
  nest.setLongestRow(longest);
}

static bool picksAnIndex(NestOp nest) {
  LaneAnalysis lanes(nest);
  return llvm::any_of(nest.getBody()->getOps<arith::SelectOp>(), [&](arith::SelectOp select) {
    return select.getType().isIndex() && !lanes.isUniform(select.getCondition()) &&
           isa_and_present<WithinOp, arith::AndIOp>(select.getCondition().getDefiningOp());
  });
}

/// Emits a clone of the nest for part of its row, in which the conditions have these values.
static void emitSegment(IndexBuilder &b, NestOp nest, Index begin, Index end,
                        const Conditions &conditions, ArrayRef<Value> truths) {
  IRMapping clones;
  Value length = end - begin;
  auto segment = cast<NestOp>(b.clone(*nest, clones));
  sliceAxis(segment, 0, begin, length);
  if (picksAnIndex(nest) &&
      !llvm::all_of(truths, [](Value truth) { return matchPattern(truth, m_One()); }))
    segment.removeLanesAttr();
  for (auto [condition, truth] : llvm::zip(conditions, truths))
    clones.lookup(condition.first).replaceAllUsesWith(truth);
}

static void cutInThree(IndexBuilder &b, NestOp nest, const Conditions &one) {
  Interval inside = one.front().second;
  Index edges[] = {b.index(0), inside.begin, inside.end.max(inside.begin), b(nest.getExtents()[0])};
  for (int segment = 0; segment < 3; ++segment)
    b.when(edges[segment] != edges[segment + 1], [&] {
      emitSegment(b, nest, edges[segment], edges[segment + 1], one, Value(b.boolean(segment == 1)));
    });
}

static void cutAtEachEdge(IndexBuilder &b, NestOp nest, const Conditions &conditions) {
  Value n = nest.getExtents()[0], zero = b.index(0);
  auto loop = scf::WhileOp::create(b, b.getIndexType(), zero, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < n, loop.getBeforeArguments());

  b.setInsertionPointToStart(loop.getAfterBody());
  Index at = b(loop.getAfterArguments()[0]), end = b(n), all = b.boolean(true);
  SmallVector<Value> truths, allTrue(conditions.size(), all);
  for (auto [condition, interval] : conditions) {
    Index unfinished = at < interval.end, holds = unfinished & (at >= interval.begin);
    end = end.min(holds.select(interval.end, unfinished.select(interval.begin, n)));
    all = all & holds;
    truths.push_back(holds);
  }
  b.when(
      all, [&] { emitSegment(b, nest, at, end, conditions, allTrue); },
      [&] { emitSegment(b, nest, at, end, conditions, truths); });
  scf::YieldOp::create(b, ValueRange{end});
}

static void cutRow(NestOp nest) {
  IndexBuilder b(nest);
  Conditions conditions = solveRow(b, nest, /*absorbs=*/true);
  if (conditions.size() == 1)
    cutInThree(b, nest, conditions);
  else
    cutAtEachEdge(b, nest, conditions);
  nest.erase();
}

/// Runs a masked clone in the nest's place if its rows have at most `longest` elements, and the
/// `level` cursors are the same in every row.
static void peelShortRows(NestOp nest, uint64_t longest, ArrayRef<unsigned> level) {
  IndexBuilder b(nest);
  IntegerType narrow = b.getIntegerType(8 * widestScalar(nest));
  longest = std::min(longest, llvm::maxUIntN(narrow.getWidth()));
  unsigned rows = nest.getRank() - 2;
  Index zero = b.index(0), applies = b(nest.getExtents().back()) <= longest;
  for (unsigned cursor : level)
    applies = applies & (zero == nest.getSteps(cursor)[rows]);
  auto emitClone = [&] {
    auto clone = cast<NestOp>(b.clone(*nest));
    for (unsigned cursor : level)
      clone.setStep(cursor, rows, zero);
    maskRow(clone, narrow, longest);
  };
  b.when(applies, emitClone, [&] { moveHere(b, nest); });
}

static void splitGuards(NestOp nest, const CpuTarget &target) {
  LaneAnalysis analysis(nest);
  SmallVector<unsigned> guarded;
  for (WithinOp guard : nest.getBody()->getOps<WithinOp>())
    if (isSolvable(guard, nest, analysis))
      guarded.push_back(cast<BlockArgument>(guard.getValue()).getArgNumber());
  if (guarded.empty())
    return;
  // A masked write leaves nothing to do outside its interval, so its row is as cheap cut as whole.
  bool masksWrite = llvm::any_of(nest.getBody()->getOps<WriteOp>(),
                                 [](WriteOp write) { return static_cast<bool>(write.getMask()); });
  auto canMask = [&](ReadOp read) {
    return !read.getMask() || (target.masksWideLoads && byteWidth(read.getType(0)) >= 4);
  };
  if ((target.hasMasks || llvm::all_of(nest.getBody()->getOps<ReadOp>(), canMask)) && !masksWrite &&
      !analysis.updatesDensely() && !takeOf(nest) && !picksAnIndex(nest)) {
    if (nest.getRank() > 1)
      peelShortRows(nest, *nest.getLanes() * (target.hasMasks ? 1 : 2), guarded);
    if (target.hasMasks)
      peelShortRows(nest, mostMaskedVectors * *nest.getLanes(), {});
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
      if (nest.getLanes())
        splitGuards(nest, *target);
  }
};

} // namespace
} // namespace opsmith
