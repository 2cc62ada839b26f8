// Takes the guards out of a vector nest's rows.
//
// A guard on a cursor, or on a cursor plus a gap, holds over one interval of a row. So does a
// *condition*: a conjunction of such guards and of values that are the same for the whole row.
//
// A long row with one condition is cut at the interval's ends, so that im2col's becomes a fill, a
// copy and a fill:
//
//   nest [%n] { read if %inside }   =>   nest [%begin]        { read if false }
//                                        nest [%end - %begin] { read if true }
//                                        nest [%n - %end]     { read if false }
//
// With several conditions, a loop steps from one *edge*, where some guard changes, to the next. It
// runs one clone where all conditions hold, and another elsewhere. It keeps no intervals, since a
// long filter would have hundreds live at once.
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
#include "codegen/common/Slicer.h"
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

/// A guard that holds over one interval of a row. It tests `cursor + gap`.
struct Guard {
  WithinOp op;
  unsigned cursor;
  Value gap; ///< Null if it is 0.
  int64_t step;

  Index valueAt(IndexBuilder &b, Value position) const {
    return gap ? b(position) + gap : b(position);
  }
};

/// A nest of one axis, with what its body tests.
struct Row {
  NestOp nest;
  NestOp rows; ///< The nest over the axis before, if there was one.
  SmallVector<Guard> guards;
  /// The guards, and then their conjunctions in the body's order.
  llvm::SetVector<Value> solvable;
  /// The members of `solvable` that the body uses for more than forming a larger conjunction.
  SmallVector<Value> conditions;
};

} // namespace

static SmallVector<Guard> findGuards(NestOp nest) {
  LaneAnalysis lanes(nest);
  auto isOutside = [&](Value value) { return value.getParentBlock() != nest.getBody(); };
  SmallVector<Guard> guards;
  for (WithinOp op : nest.getBody()->getOps<WithinOp>()) {
    Value moving = op.getValue(), gap;
    if (auto sum = moving.getDefiningOp<arith::AddIOp>(); sum && isOutside(sum.getRhs())) {
      moving = sum.getLhs();
      gap = sum.getRhs();
    }
    auto cursor = dyn_cast<BlockArgument>(moving);
    if (cursor && !isOutside(cursor) && !lanes.isUniform(cursor) && lanes.stepOf(cursor) &&
        isOutside(op.getLow()) && isOutside(op.getHigh()))
      guards.push_back({op, cursor.getArgNumber(), gap, *lanes.stepOf(cursor)});
  }
  return guards;
}

/// Leaves the nest with its last axis alone, and moves out of it what is the same for the whole
/// row. With `absorbs`, such a value may be part of a condition.
static Row isolateRow(NestOp nest, bool absorbs) {
  Row row;
  row.nest = nest;
  if (nest.getRank() > 1) {
    peelOuterAxes(nest, nest.getRank() - 2);
    peelOuterAxes(nest, 1);
    row.rows = nest->getParentOfType<NestOp>();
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

  row.guards = findGuards(nest);
  for (Guard guard : row.guards)
    row.solvable.insert(guard.op);
  auto isSolvable = [&](Value value) { return row.solvable.contains(value); };
  for (auto both : nest.getBody()->getOps<arith::AndIOp>())
    if (llvm::any_of(both->getOperands(), isSolvable) &&
        llvm::all_of(both->getOperands(), [&](Value operand) {
          return isSolvable(operand) || (absorbs && isOutside(operand));
        }))
      row.solvable.insert(both);
  for (Value value : row.solvable)
    if (llvm::any_of(value.getUsers(), [&](Operation *user) {
          return !isa<arith::AndIOp>(user) || !isSolvable(user->getResult(0));
        }))
      row.conditions.push_back(value);
  return row;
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

/// Returns each guard's interval as two values. Guards that do not move from row to row, as at an
/// image's sides, are solved once for all rows.
static Values solveGuards(IndexBuilder &b, Row &row, ArrayRef<Guard> guards) {
  auto solveFrom = [&](IndexBuilder &at, NestOp nest) {
    Values ends;
    for (Guard guard : guards) {
      auto [begin, end] =
          solve(guard.valueAt(at, nest.getStarts()[guard.cursor]), guard.step,
                at(guard.op.getLow()), at(guard.op.getHigh()), at(row.nest.getExtents()[0]));
      ends.append({begin, end});
    }
    return ends;
  };
  auto changesWithRow = [&](Guard guard) {
    return isDefinedIn(row.rows, guard.op.getLow()) || isDefinedIn(row.rows, guard.op.getHigh()) ||
           (guard.gap && isDefinedIn(row.rows, guard.gap));
  };
  if (!row.rows || llvm::any_of(guards, changesWithRow))
    return solveFrom(b, row.nest);
  IndexBuilder before(row.rows);
  Value moves = before(row.rows.getSteps(guards.front().cursor)[0]) != 0;
  return b.chooseAll(moves, [&] { return solveFrom(b, row.nest); }, solveFrom(before, row.rows));
}

/// Returns the interval of each of the row's conditions.
static SmallVector<Interval> solveConditions(IndexBuilder &b, Row &row) {
  llvm::MapVector<unsigned, SmallVector<Guard>> byCursor;
  for (Guard guard : row.guards)
    byCursor[guard.cursor].push_back(guard);
  DenseMap<Value, Interval> intervals;
  for (auto &[cursor, guards] : byCursor) {
    Values ends = solveGuards(b, row, guards);
    for (auto [number, guard] : llvm::enumerate(guards))
      intervals.insert({guard.op, {b(ends[2 * number]), b(ends[2 * number + 1])}});
  }
  for (Value both : llvm::drop_begin(row.solvable, row.guards.size())) {
    Value lhs = both.getDefiningOp()->getOperand(0), rhs = both.getDefiningOp()->getOperand(1);
    if (!intervals.contains(lhs))
      std::swap(lhs, rhs);
    Interval first = intervals.at(lhs);
    if (auto second = intervals.find(rhs); second != intervals.end())
      intervals.insert(
          {both, {first.begin.max(second->second.begin), first.end.min(second->second.end)}});
    else
      intervals.insert({both, {first.begin, b(rhs).select(first.end, 0)}});
  }
  return llvm::map_to_vector(row.conditions, [&](Value each) { return intervals.at(each); });
}

/// Removes the masks of reads that are now true, and the ops that computed them. The canonicalizer
/// would do the same, but it walks the whole nest again after each change.
static void dropGuards(NestOp nest) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*nest.getBody()))) {
    if (auto read = dyn_cast<ReadOp>(op);
        read && read.getMask() && matchPattern(read.getMask(), m_One()))
      read.getMaskMutable().clear();
    if (isOpTriviallyDead(&op))
      op.erase();
  }
}

/// Conditions on the whole row stay apart, so that a mask which all rows share is computed once.
static void maskRow(NestOp nest, Type narrow, uint64_t longest) {
  Row row = isolateRow(nest, /*absorbs=*/false);
  IndexBuilder before(nest);
  SmallVector<Interval> intervals = solveConditions(before, row);
  IndexBuilder inside(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Value zero = before.index(0), one = before.index(1);
  Index column =
      inside(nest.addCursor(zero, one, CursorAttr::get(nest.getContext(), 0, Pace::Fixed, 1),
                            named("column", nest.getLoc())));
  for (auto [condition, interval] : llvm::zip(row.conditions, intervals)) {
    Value length = (interval.end - interval.begin).max(0).to(narrow);
    inside.setInsertionPoint(condition.getDefiningOp());
    condition.replaceAllUsesWith((column - interval.begin).to(narrow).unsignedLess(length));
  }
  dropGuards(nest);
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
static void emitSegment(IndexBuilder &b, Row &row, Index begin, Index end, ArrayRef<Value> truths) {
  IRMapping clones;
  Value length = end - begin;
  auto segment = cast<NestOp>(b.clone(*row.nest, clones));
  sliceAxis(segment, 0, begin, length);
  if (picksAnIndex(row.nest) &&
      !llvm::all_of(truths, [](Value truth) { return matchPattern(truth, m_One()); }))
    segment.removeLanesAttr();
  for (auto [condition, truth] : llvm::zip(row.conditions, truths))
    clones.lookup(condition).replaceAllUsesWith(truth);
  dropGuards(segment);
}

static void cutInThree(IndexBuilder &b, Row &row) {
  Interval inside = solveConditions(b, row).front();
  Index edges[] = {b.index(0), inside.begin, inside.end.max(inside.begin),
                   b(row.nest.getExtents()[0])};
  for (int segment = 0; segment < 3; ++segment)
    b.when(edges[segment] != edges[segment + 1], [&] {
      emitSegment(b, row, edges[segment], edges[segment + 1], Value(b.boolean(segment == 1)));
    });
}

/// For how many more iterations a guard keeps the truth that it has at `value`. The distance to a
/// bound that has been passed wraps to a huge unsigned number, and so does not count.
static Index iterationsToEdge(Guard guard, Index value, IndexBuilder &b) {
  Index low = b(guard.op.getLow()), high = b(guard.op.getHigh());
  Index distance = guard.step > 0 ? (low - value - 1).unsignedMin(high - value)
                                  : (value - high - 1).unsignedMin(value - low);
  return distance.unsignedDiv(std::abs(guard.step));
}

static void cutAtEachEdge(IndexBuilder &b, Row &row) {
  NestOp nest = row.nest;
  Value n = nest.getExtents()[0], zero = b.index(0);
  auto loop = scf::WhileOp::create(b, b.getIndexType(), zero, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < n, loop.getBeforeArguments());

  b.setInsertionPointToStart(loop.getAfterBody());
  Index at = b(loop.getAfterArguments()[0]), more = b(n) - at - 1, all = b.boolean(true);
  Slicer first(b, nest, [&](Value value) -> Value {
    auto cursor = dyn_cast<BlockArgument>(value);
    unsigned number = cursor ? cursor.getArgNumber() : 0;
    return cursor ? at * nest.getSteps(number)[0] + nest.getStarts()[number] : Value();
  });
  for (Guard guard : row.guards)
    more = more.unsignedMin(iterationsToEdge(guard, b(first.copy(guard.op.getValue())), b));
  SmallVector<Value> truths = first.copyAll(row.conditions), allTrue(truths.size(), all);
  for (Value truth : truths)
    all = all & truth;
  Index end = at + more + 1;
  b.when(
      all, [&] { emitSegment(b, row, at, end, allTrue); },
      [&] { emitSegment(b, row, at, end, truths); });
  scf::YieldOp::create(b, ValueRange{end});
}

static void cutRow(NestOp nest) {
  Row row = isolateRow(nest, /*absorbs=*/true);
  IndexBuilder b(nest);
  if (row.conditions.size() == 1)
    cutInThree(b, row);
  else
    cutAtEachEdge(b, row);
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
  llvm::SetVector<unsigned> guarded;
  for (Guard guard : findGuards(nest))
    guarded.insert(guard.cursor);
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
      peelShortRows(nest, *nest.getLanes() * (target.hasMasks ? 1 : 2), guarded.getArrayRef());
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
