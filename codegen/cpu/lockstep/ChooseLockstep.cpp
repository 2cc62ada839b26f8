// Gives an outermost nest versions that run in lockstep, and lets each call choose the cheapest
// way.
//
//   walk %plan { nest {...} }   =>   if lockstep is estimated to be faster
//                                      walk %plan {
//                                        pack the operands that are strided across the lanes
//                                        if the steps are row-major  nest {role = lockstep} {...}
//                                        else if ...                 nest {role = lockstep} {...}
//                                        else                        nest {...}
//                                      }
//                                    else
//                                      walk %plan { nest {...} }
//
// The lanes lie along the plan's columns, or if those are few, along its longest other axis. A few
// columns keep the lanes if narrower vectors along them are estimated to be cheaper.
//
// A sum is grouped differently in lockstep, so the first choice is made from the plan, and not from
// a thread's share of it. All the versions after that give the same bits, the scalar one too.
//
// A nest around loops that is itself inside another gets one such version too.
//
// A nest is left alone if its reductions only stream through memory, which
// `opsmith-vectorize-outer-loops` does better, or if its inner loops are a contraction or a
// scatter.
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/lockstep/LockstepCost.h"
#include "codegen/cpu/lockstep/Packing.h"
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/cpu/schedule/Variants.h"
#include "dialects/nest/Variants.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_CHOOSELOCKSTEP
#include "codegen/cpu/Passes.h.inc"

/// From this many columns on, a scan across them is faster in chunks, which read long runs.
constexpr int64_t chunkedColumns = 128;
/// A reduction whose terms take this many operations is not held up by memory.
constexpr int64_t costlyTerm = 24;
/// A narrower segment is little faster to load than its lanes one by one.
constexpr int64_t fewestSegmentLanes = 4, fewestSegmentBytes = 16;
/// An iteration's share of a group's cost is a fraction, so it is counted in such parts.
constexpr int64_t costScale = 64;
/// An innermost nest packs an operand only if so many rows use it.
constexpr int64_t fewestSharingRows = 8;

namespace {

struct Version {
  Variant steps;
  int64_t lanes;
};

/// The extents of a plan's block, and each cursor's steps along them.
struct PlannedBlock {
  Values extents, steps;
};

class LockstepChooser {
public:
  LockstepChooser(WalkOp walk, NestOp nest, const CpuTarget &target)
      : walk(walk), nest(nest), plan(walk.getPlan().getDefiningOp<PlanOp>()), b(walk),
        target(target), registerLanes(registerLanesFor(nest, target.vectorBytes)) {}
  void run(function_ref<func::FuncOp(int64_t)> copyFor);

private:
  void listVersions();
  void addVersion(Variant steps);
  void addVersionsForShortRows();
  void chooseLaneAxis();
  Index matches(const Version &version, ArrayRef<Value> columnSteps);
  Index applies(const Version &version, const PlannedBlock &about, const Packing &packing);
  Index costOfIteration(const PlannedBlock &about, const Packing &packing);
  Index isFaster(const Packing &packing);
  void emitVersions(NestOp model);

  WalkOp walk;
  NestOp nest;
  PlanOp plan;
  IndexBuilder b;
  const CpuTarget &target;
  int64_t registerLanes;
  Value scratchBytes; ///< Of an iteration, or null.
  SmallVector<Version, 4> versions;
  bool servesShortRows = false;
  PlannedBlock block; ///< Reordered so that the lanes lie along its columns.
  std::array<Value, Columns> becomesColumns;
};

} // namespace

//===--- Which nests and which versions -----------------------------------===//

/// Whether an operand of an innermost nest stays the same along some axis, as a weight does.
static bool hasSharedOperand(NestOp nest, PlanOp plan) {
  size_t rank = plan.getExtents().size();
  return llvm::any_of(llvm::seq(nest.getNumCursors()), [&](unsigned cursor) {
    auto own = plan.getSteps().slice(cursor * rank, rank);
    return nest.getCursor(cursor).getWidth() && llvm::any_of(own, isZeroStep);
  });
}

static bool suitsLockstep(NestOp nest, PlanOp plan) {
  if (nest.getRole() || !nest.getNumCursors() || !nest.getCursor(0).getWidth() ||
      !canRunInLockstep(nest))
    return false;
  if (nest.isInnermost())
    return nest.getVariants() && hasSharedOperand(nest, plan) &&
           llvm::range_size(nest.getBody()->getOps<ReadOp>()) >= 4;
  SmallVector<FoldOp> folds = collect<FoldOp>(nest);
  auto isScatter = [&](NestOp inner) {
    return inner.isOrdered() && inner.getVariants() &&
           llvm::any_of(inner.getBody()->getOps<WriteOp>(), [](WriteOp write) {
             return !isa_and_present<ThreadScratchOp, BufferOp>(write.getBase().getDefiningOp());
           });
  };
  auto raisesFlag = [&](WriteOp write) {
    return write.getBase().getDefiningOp<BufferOp>() && !isDefinedIn(nest, write.getBase());
  };
  auto isCostly = [](FoldOp fold) {
    return nestOf(fold) && countOperations(nestOf(fold)) >= costlyTerm;
  };
  return (folds.empty() || !nest.getVariants() || (folds.size() == 1 && isCostly(folds[0]))) &&
         llvm::none_of(folds, std::mem_fn(&FoldOp::getHasTiles)) &&
         llvm::none_of(collect<NestOp>(nest), isScatter) &&
         llvm::none_of(collect<WriteOp>(nest), raisesFlag);
}

void LockstepChooser::addVersion(Variant variant) {
  // An access outside the inner loops tests its own step, so that it cannot spoil the match.
  for (auto [cursor, step] : llvm::zip(nest.getBody()->getArguments(), variant))
    if (!nest.isInnermost() && step != 0 && llvm::all_of(cursor.getUsers(), [&](Operation *user) {
          return isa<ReadOp, WriteOp>(user) && user->getParentOp() == nest;
        }))
      step.reset();
  LaneAnalysis analysis(nest, variant);
  if (writesWhileDiverging(nest, analysis) ||
      llvm::any_of(versions, [&](const Version &other) { return other.steps == variant; }))
    return;
  int64_t lanes = lockstepLanesFor(nest, analysis, target);
  versions.push_back(
      {variant, scratchBytes ? std::min<int64_t>(lanes, MOST_LANES_WITH_SCRATCH) : lanes});
}

/// A row of 14 floats fills no AVX-512 register, and one of 7 no AVX2 register. Without versions
/// that have narrower segments, the lanes would lie along another axis and be gathered.
void LockstepChooser::addVersionsForShortRows() {
  Variant contiguous = versions.front().steps;
  int64_t fewest =
      std::max(fewestSegmentLanes, registerLanes * fewestSegmentBytes / target.vectorBytes);
  int64_t widest = segmentLanesFor(nest, versions.front().lanes, target);
  for (int64_t segment = widest / 2; segment >= fewest; segment /= 2)
    versions.push_back({contiguous, 2 * segment});
  servesShortRows = segmentLanesFor(nest, versions.back().lanes, target) < registerLanes;
}

void LockstepChooser::listVersions() {
  for (ThreadScratchOp scratch : collect<ThreadScratchOp>(walk->getParentOfType<omp::ParallelOp>()))
    scratchBytes = scratch.getUsed() ? scratch.getUsed() : scratchBytes;
  addVersion(rowMajor(nest, 1));
  if (!versions.empty() && !nest.isInnermost())
    addVersionsForShortRows();
  std::optional<Variant> channelsLast = alongUnindexedAxis(nest, plan.getSteps());
  if (channelsLast)
    addVersion(*channelsLast);
  if (nest.isInnermost())
    return;
  addVersion(rowMajor(nest, 2));
  // The lanes lie along the last axis as written, but the tensors have any strides there.
  Variant strided = rowMajor(nest, 1);
  for (auto [step, width] : llvm::zip(strided, nest.getWidths()))
    if (width && step != 0)
      step.reset();
  if (!channelsLast && plan.getExtents().size() > 1)
    addVersion(strided);
  // The last version serves any steps, and rows as short as half a register.
  Variant any(nest.getNumCursors());
  size_t rank = plan.getExtents().size();
  for (auto [cursor, step] : llvm::enumerate(any))
    if (llvm::all_of(plan.getSteps().slice(cursor * rank, rank), isZeroStep))
      step = 0;
  if (!writesWhileDiverging(nest, LaneAnalysis(nest, any)))
    versions.push_back({any, std::clamp<int64_t>(registerLanes, 2, 16)});
}

//===--- The choice in each call ------------------------------------------===//

/// Given a value each for the planes, the rows and the columns, swaps that of the columns with the
/// one whose condition holds at run time.
static void moveToColumns(IndexBuilder &b, MutableArrayRef<Value> three,
                          ArrayRef<Value> conditions) {
  for (auto [own, condition] : llvm::zip(three, conditions)) {
    Value old = own;
    own = b(condition).select(three[Columns], old);
    three[Columns] = b(condition).select(old, three[Columns]);
  }
}

static PlannedBlock moveToColumns(IndexBuilder &b, PlannedBlock block, ArrayRef<Value> conditions) {
  moveToColumns(b, block.extents, conditions);
  for (size_t first = 0; first < block.steps.size(); first += BLOCK_RANK)
    moveToColumns(b, MutableArrayRef(block.steps).slice(first, BLOCK_RANK), conditions);
  return block;
}

void LockstepChooser::chooseLaneAxis() {
  PlannedBlock planned{{}, plan.getBlockSteps()};
  Values &extents = planned.extents;
  for (int64_t row = BLOCK_RANK; row-- > 0;)
    extents.push_back(loadPlannedExtent(b, plan, row));
  Index areFew = b(extents[Columns]) < registerLanes;
  Index rowsSuffice = b(extents[Rows]) >= b(extents[Planes]).min(registerLanes);
  becomesColumns[Rows] = areFew & rowsSuffice & (b(extents[Rows]) > extents[Columns]);
  becomesColumns[Planes] = areFew & !rowsSuffice & (b(extents[Planes]) > extents[Columns]);
  if (servesShortRows) {
    auto costOf = [&](const PlannedBlock &about) {
      return costOfIteration(about, Packing(b, nest, about.steps, versions.front().lanes, target));
    };
    Index asPlanned = costOf(planned);
    Index gains = costOf(moveToColumns(b, planned, becomesColumns)) <= asPlanned;
    for (Value &condition : becomesColumns)
      condition = gains & condition;
  }
  block = moveToColumns(b, planned, becomesColumns);
}

Index LockstepChooser::matches(const Version &version, ArrayRef<Value> columnSteps) {
  Index all = b.boolean(true);
  for (auto [own, wanted] : llvm::zip(columnSteps, version.steps))
    if (wanted)
      all = all & (b(own) == *wanted);
  return all;
}

/// Whether the version can run the block, once the operands are packed.
Index LockstepChooser::applies(const Version &version, const PlannedBlock &about,
                               const Packing &packing) {
  Values columnSteps;
  for (size_t at = Columns; at < about.steps.size(); at += BLOCK_RANK)
    columnSteps.push_back(about.steps[at]);
  for (const PackedOperand &operand : packing.operands) {
    Value &step = columnSteps[operand.getCursor()];
    step = b(operand.isPacked).select(b.index(operand.width), step);
  }
  return matches(version, columnSteps) &
         (b(about.extents[Columns]) >= segmentLanesFor(nest, version.lanes, target));
}

/// The cost of one iteration in the first version that applies, with its share of the packing, in
/// units of 1 / `costScale`. If no version applies, it is the greatest index.
Index LockstepChooser::costOfIteration(const PlannedBlock &about, const Packing &packing) {
  Index rows = b(about.extents[Rows]) * about.extents[Planes], copies = b.index(0);
  for (const PackedOperand &operand : packing.operands) {
    Index own = (b(operand.terms) * packingCost).unsignedDiv(b(operand.isShared).select(rows, 1));
    copies = copies + b(operand.isPacked).select(own, 0);
  }
  Index cost = b.index(INT64_MAX);
  for (const Version &version : llvm::reverse(versions)) {
    Index used = b(about.extents[Columns]).min(version.lanes).max(1);
    Index group = costInLockstep(b, nest, LaneAnalysis(nest, version.steps), version.lanes, target);
    cost = applies(version, about, packing)
               .select((group * costScale).unsignedDiv(used) + copies * costScale, cost);
  }
  return cost;
}

Index LockstepChooser::isFaster(const Packing &packing) {
  Index faster = b.boolean(false);
  if (nest.isInnermost()) {
    for (const Version &version : versions)
      faster = faster | applies(version, block, packing);
    faster = faster & (b(block.extents[Rows]) * block.extents[Planes] >= fewestSharingRows);
  } else {
    Index asWritten = costAsWritten(b, nest, target) * costScale;
    faster = costOfIteration(block, packing) < asWritten;
  }
  // A variant's vectors lie along the plan's own columns, which must fill more than half of one.
  Index prefersVariant = nest.isInnermost()
                             ? b.boolean(true)
                             : (b(block.extents[Columns]) >= chunkedColumns) &
                                   (loadPlannedExtent(b, plan, 0) > registerLanes / 2);
  for (VariantAttr variant : nest.getVariantList())
    faster = faster & !(matchesVariant(b, nest, variant) & prefersVariant);
  if (scratchBytes)
    faster = faster & (b(scratchBytes) <= LANE_SCRATCH_BYTES / MOST_LANES_WITH_SCRATCH);
  return faster;
}

//===--- Emitting ---------------------------------------------------------===//

/// Puts first the axes of a reduction along which the guard of a column moves. Its mask is then
/// computed once for all the terms along the others.
static void orderForGuards(NestOp inner, const LaneAnalysis &analysis) {
  llvm::SetVector<unsigned> order;
  for (WithinOp guard : inner.getBody()->getOps<WithinOp>())
    if (auto cursor = dyn_cast<BlockArgument>(guard.getValue());
        cursor && cursor.getOwner() == inner.getBody() && !analysis.isUniform(cursor))
      for (auto [axis, step] : llvm::enumerate(inner.getSteps(cursor.getArgNumber())))
        if (!isZeroStep(step))
          order.insert(axis);
  order.insert_range(llvm::seq(inner.getRank()));
  Values extents = inner.getExtents(), steps = inner.getSteps();
  for (auto [axis, old] : llvm::enumerate(order)) {
    inner.getExtentsMutable()[axis].set(extents[old]);
    for (unsigned cursor = 0; cursor < inner.getNumCursors(); ++cursor)
      inner.setStep(cursor, axis, steps[cursor * inner.getRank() + old]);
  }
}

void LockstepChooser::emitVersions(NestOp model) {
  for (const Version &version : versions) {
    b.setInsertionPoint(model);
    Values columnSteps =
        llvm::map_to_vector(llvm::seq(model.getNumCursors()),
                            [&](unsigned cursor) { return model.getSteps(cursor)[Columns]; });
    NestOp clone = peelLockstep(model, matches(version, columnSteps), version.lanes, target);
    b.setInsertionPoint(clone);
    for (auto [cursor, step] : llvm::enumerate(version.steps))
      if (step)
        clone.setStep(cursor, Columns, b.index(*step));
  }
}

void LockstepChooser::run(function_ref<func::FuncOp(int64_t)> copyFor) {
  listVersions();
  if (versions.empty())
    return;
  remark(nest, "lockstep",
         nest.isInnermost()
             ? "an operand that all rows share is copied to a buffer if it is strided along them"
             : "up to " + Twine(versions.front().lanes) +
                   " iterations run side by side, if that is faster than vectors along the inner "
                   "loops");
  chooseLaneAxis();
  auto copy = cast<WalkOp>(b.clone(*walk));
  NestOp model = *copy.getBody()->getOps<NestOp>().begin();
  b.setInsertionPoint(copy);
  LaneAnalysis usual(model, versions.front().steps);
  model.walk([&](NestOp each) {
    each.removeVariantsAttr();
    if (takeOf(each) && !isa<WalkOp>(each->getParentOp()))
      orderForGuards(each, usual);
  });
  Packing packing(b, model, block.steps, versions.front().lanes, target);
  Value faster = isFaster(packing);
  b.setInsertionPointAfter(walk);
  b.when(faster, [&] { moveHere(b, copy); }, [&] { moveHere(b, walk); });

  b.setInsertionPoint(model);
  Values own = model.getExtents();
  moveToColumns(b, own, becomesColumns);
  model.getExtentsMutable().assign(own);
  model.getStepsMutable().assign(block.steps);
  packing.apply(copyFor);
  emitVersions(model);
}

/// An inner nest has no plan and no threads, so one version is enough, and it packs nothing.
static void chooseForInnerNest(NestOp nest, const CpuTarget &target) {
  std::optional<Variant> steps = findInnerVersion(nest);
  if (!steps)
    return;
  LaneAnalysis analysis(nest, *steps);
  int64_t lanes = lockstepLanesFor(nest, analysis, target);
  IndexBuilder b(nest);
  Index used = b(nest.getExtents().back()).min(lanes);
  Index faster =
      costInLockstep(b, nest, analysis, lanes, target) < costAsWritten(b, nest, target) * used;
  NestOp clone = peelLockstep(
      nest, faster & matchesVariant(b, nest, b.getAttr<VariantAttr>(*steps)), lanes, target);
  clone.walk([](NestOp each) { each.removeVariantsAttr(); });
  b.setInsertionPoint(clone);
  for (auto [cursor, step] : llvm::enumerate(*steps))
    if (step)
      clone.setStep(cursor, clone.getRank() - 1, b.index(*step));
}

namespace {

struct ChooseLockstepPass : impl::ChooseLockstepBase<ChooseLockstepPass> {
  using ChooseLockstepBase::ChooseLockstepBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    auto copyFor = [&](int64_t width) {
      return findTileCopy(getOperation(), width, *target, imports);
    };
    // Outer nests go first, so that their versions are copies of the inner ones as written.
    SmallVector<NestOp> nests = collect<NestOp>(getOperation());
    for (NestOp nest : llvm::reverse(nests)) {
      auto walk = dyn_cast<WalkOp>(nest->getParentOp());
      auto plan = walk ? walk.getPlan().getDefiningOp<PlanOp>() : PlanOp();
      if (plan && !nest->getParentOfType<NestOp>() && nest->getParentOfType<omp::ParallelOp>() &&
          nest.getRank() == BLOCK_RANK && suitsLockstep(nest, plan))
        LockstepChooser(walk, nest, *target).run(copyFor);
      else if (nest->getParentOfType<NestOp>())
        chooseForInnerNest(nest, *target);
    }
  }
};

} // namespace
} // namespace opsmith
