// Emits vector code in which each lane runs one whole iteration of a nest, with all its inner
// loops. This is outer-loop vectorization in the manner of a GPU's warp.
//
//   nest [%n] {lanes = 32, role = lockstep} {       for each group of up to 32 of the %n {
//     %s = fold : f32 {                               %s = fold : vector<32xf32> {
//       nest [%k] { take x[i + p] * w[p] } }    =>      nest [%k] { take x[group + p] * w[p] } }
//     write %s                                        write %s
//
// If guards move along the row, as at the border of an image, the body is emitted twice. A group in
// which they all hold, throughout its inner loops, runs the copy without them.
//
// A row must fill a segment (see Lanes.h), which `opsmith-choose-lockstep` has seen to.
#include "codegen/common/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/lockstep/LockstepBody.h"
#include "codegen/cpu/lockstep/LockstepPrefetch.h"
#include "codegen/cpu/vector/LaneAnalysis.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VECTORIZELOCKSTEP
#include "codegen/cpu/Passes.h.inc"

namespace {

/// A guard whose index is a cursor of the row, plus from `least` to `most` in the inner loops.
struct MovingGuard {
  WithinOp op;
  unsigned cursor;
  Index least, most;
};

} // namespace

/// `b` inserts before all the loops of the nest.
static std::optional<MovingGuard> followGuard(IndexBuilder &b, NestOp nest, WithinOp guard) {
  auto isOutside = [&](Value value) { return !isDefinedIn(nest, value); };
  if (!isOutside(guard.getLow()) || !isOutside(guard.getHigh()))
    return std::nullopt;
  Index least = b.index(0), most = least;
  for (Value value = guard.getValue(); !isOutside(value);) {
    if (auto sum = value.getDefiningOp<arith::AddIOp>(); sum && isOutside(sum.getRhs())) {
      least = least + sum.getRhs();
      most = most + sum.getRhs();
      value = sum.getLhs();
      continue;
    }
    auto cursor = dyn_cast<BlockArgument>(value);
    auto owner = cursor ? dyn_cast<NestOp>(cursor.getOwner()->getParentOp()) : NestOp();
    if (owner == nest)
      return MovingGuard{guard, cursor.getArgNumber(), least, most};
    if (!owner || !llvm::all_of(owner.getExtents(), isOutside) ||
        !llvm::all_of(owner.getSteps(), isOutside))
      break;
    for (auto [extent, step] :
         llvm::zip(owner.getExtents(), owner.getSteps(cursor.getArgNumber()))) {
      Index travel = (b(extent) - 1) * step;
      least = least + travel.min(0);
      most = most + travel.max(0);
    }
    value = owner.getStarts()[cursor.getArgNumber()];
  }
  return std::nullopt;
}

static SmallVector<MovingGuard> findMovingGuards(NestOp nest) {
  IndexBuilder b(nest);
  LaneAnalysis lanes(nest);
  SmallVector<MovingGuard> guards;
  for (WithinOp op : collect<WithinOp>(nest))
    if (lanes.stepOf(op.getValue()).value_or(0) != 0)
      if (std::optional<MovingGuard> guard = followGuard(b, nest, op))
        guards.push_back(*guard);
  return guards;
}

/// Whether the guards hold for all of `count` iterations from `first`.
static Index allHold(IndexBuilder &b, NestOp row, ArrayRef<MovingGuard> guards, Index first,
                     Index count) {
  Index all = b.boolean(true);
  for (MovingGuard guard : guards) {
    Value step = row.getSteps(guard.cursor)[0];
    Index begin = first * step + row.getStarts()[guard.cursor], end = (count - 1) * step + begin;
    all = all & (begin.min(end) + guard.least >= guard.op.getLow());
    all = all & (begin.max(end) + guard.most <= guard.op.getHigh());
  }
  return all;
}

static void vectorize(NestOp nest, const CpuTarget &target) {
  auto lanes = static_cast<int64_t>(*nest.getLanes());
  int64_t segment = segmentLanesFor(nest, lanes, target);
  prefetchLoadedRows(nest);
  SmallVector<MovingGuard> guards = findMovingGuards(nest);
  auto holding = llvm::map_to_vector(guards, [](const MovingGuard &guard) { return guard.op; });
  IndexBuilder b(nest);
  Value scratch = collect<ThreadScratchOp>(nest).empty() ? Value() : ThreadScratchOp::create(b);
  peelOuterAxes(nest, nest.getRank() - 1);

  b.setInsertionPoint(nest);
  Index n = b(nest.getExtents()[0]);
  auto loop = scf::WhileOp::create(b, b.getIndexType(), Value(b.index(0)), nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < n, loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  Index first = b(loop.getAfterArguments()[0]), left = n - first;
  // A group leaves the next one at least a segment, so that no two groups share an iteration.
  Index count = (left <= lanes).select(left, (left - segment).min(lanes));
  LaneGroup group(b, lanes, segment, count);
  prefetchAlongRow(b, nest, first);
  auto emitGuarded = [&] { emitLockstepBody(nest, {group, first, {}}, scratch); };
  if (guards.empty())
    emitGuarded();
  else
    b.when(
        allHold(b, nest, guards, first, count),
        [&] { emitLockstepBody(nest, {group, first, holding}, scratch); }, emitGuarded);
  scf::YieldOp::create(b, ValueRange{first + count});
  nest.erase();
}

namespace {

struct VectorizeLockstepPass : impl::VectorizeLockstepBase<VectorizeLockstepPass> {
  using VectorizeLockstepBase::VectorizeLockstepBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest.getRole() != NestRole::Lockstep)
        continue;
      if (nest.getLanes() < 2 || !canRunInLockstep(nest)) {
        nest.emitError() << "a lockstep nest needs lanes and no ordered axis, and may hold only "
                            "arithmetic, accesses, folds and nests";
        return signalPassFailure();
      }
      vectorize(nest, *target);
    }
  }
};

} // namespace
} // namespace opsmith
