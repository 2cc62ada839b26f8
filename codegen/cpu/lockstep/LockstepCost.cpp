#include "codegen/cpu/lockstep/LockstepCost.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/vector/Dependences.h"
#include "dialects/nest/Variants.h"

using namespace mlir;

namespace opsmith {

/// Entering an inner nest as it is written takes a call and the choice of a variant, and a planned
/// one a call to the runtime too. In lockstep there is only the loop's own count.
constexpr int64_t entryCost = 40, walkCost = 150, loopCost = 4;
/// An iteration that waits for the float that the last one computed takes at least three cycles.
constexpr int64_t chainCost = 12;
constexpr int64_t gatherCost = 3;
/// What a ragged loop or a `while` counts as, and the most that any does.
constexpr int64_t usualLength = 32, longestLength = 1 << 12;

namespace {

/// The iterations of an inner nest, as the length of a row and the number of rows.
struct Trips {
  Index length, rows;
};

} // namespace

static Trips tripsOf(IndexBuilder &b, NestOp inner, NestOp outermost) {
  if (auto walk = dyn_cast<WalkOp>(inner->getParentOp())) {
    auto plan = walk.getPlan().getDefiningOp<PlanOp>();
    Index length = loadPlannedExtent(b, plan, 0);
    return {length.min(longestLength),
            b(plan.getElements()).unsignedDiv(length.max(1)).min(longestLength)};
  }
  Trips trips{b.index(1), b.index(1)};
  for (Value extent : inner.getExtents()) {
    trips.rows = trips.rows * trips.length;
    trips.length =
        isDefinedIn(outermost, extent) ? b.index(usualLength) : b(extent).min(longestLength);
  }
  return trips;
}

static SmallVector<NestOp> nestsIn(NestOp nest) {
  return llvm::filter_to_vector(collect<NestOp>(nest), [&](NestOp inner) {
    return inner->getParentOfType<NestOp>() == nest;
  });
}

static bool waitsForFloats(NestOp nest) {
  auto isFloat = [](Type type) { return isa<FloatType>(type); };
  TakeOp take = takeOf(nest);
  return take ? llvm::any_of(take.getValues().getTypes(), isFloat)
              : nest.isOrdered() &&
                    llvm::any_of(nest.getBody()->getOps<WriteOp>(), [&](WriteOp write) {
                      return isFloat(write.getParts()[0].getType());
                    });
}

static bool diverges(NestOp inner, const LaneAnalysis &analysis) {
  return !inner.getBody()->getOps<RepeatIfOp>().empty() ||
         !llvm::all_of(inner.getExtents(),
                       [&](Value extent) { return analysis.isUniform(extent); });
}

/// The accesses of the nest's own body that are gathered, or are written one lane at a time.
static int64_t countGathers(NestOp nest, NestOp outermost, const LaneAnalysis &analysis) {
  return llvm::count_if(*nest.getBody(), [&](Operation &op) {
    std::optional<ElementAccess> access = ElementAccess::of(&op);
    if (!access || analysis.isUniform(access->offset))
      return false;
    // A guard that picks an index, as at a clamped border, is taken to hold.
    auto sum = access->offset.getDefiningOp<arith::AddIOp>();
    bool isBorder = sum && analysis.elementStep(sum.getLhs(), access->parts) &&
                    !nest.getBody()->getOps<WithinOp>().empty() &&
                    !nest.getBody()->getOps<arith::SelectOp>().empty();
    return !isBorder && (isDefinedIn(outermost, access->base) ||
                         !analysis.elementStep(access->offset, access->parts));
  });
}

/// The ops of the nest's own body that become vector ops, leaving out indices and their guards.
static int64_t countVectorOperations(NestOp nest, const LaneAnalysis &analysis) {
  int64_t count = 0;
  for (Operation &op : *nest.getBody()) {
    auto isData = [&](Value result) {
      return !analysis.isUniform(result) && result.getType().isIntOrFloat() &&
             !result.getType().isInteger(1);
    };
    if (isa<WriteOp, TakeOp>(op) || (!op.getNumRegions() && llvm::any_of(op.getResults(), isData)))
      count += costOfLowered(&op);
  }
  return count;
}

namespace {

struct GroupCost {
  IndexBuilder &b;
  NestOp top;       ///< The nest whose iterations are the lanes.
  NestOp outermost; ///< The one before which the cost is emitted.
  const LaneAnalysis &analysis;
  int64_t lanes;
  const CpuTarget &target;

  Index of(NestOp nest) const {
    int64_t gathers = nest == top && !nest.isInnermost() ? 0 : countGathers(nest, top, analysis);
    int64_t registers = lanes / segmentLanesFor(top, lanes, target);
    Index cost =
        b.index(countOperations(nest) + countVectorOperations(nest, analysis) * (registers - 1) +
                gathers * gatherCost * lanes);
    for (NestOp inner : nestsIn(nest)) {
      auto [length, rows] = tripsOf(b, inner, outermost);
      Index each = (of(inner) + loopCost).max(waitsForFloats(inner) ? chainCost : 0);
      // About half of the lanes of a divergent loop are idle.
      cost = cost + rows * length * each * (diverges(inner, analysis) ? 2 : 1) +
             (isa<WalkOp>(inner->getParentOp()) ? walkCost : loopCost);
    }
    return cost;
  }
};

} // namespace

Index costInLockstep(IndexBuilder &b, NestOp nest, const LaneAnalysis &analysis, int64_t lanes,
                     const CpuTarget &target) {
  return GroupCost{b, nest, nest, analysis, lanes, target}.of(nest);
}

bool writesWhileDiverging(NestOp nest, const LaneAnalysis &analysis) {
  return llvm::any_of(collect<NestOp>(nest), [&](NestOp inner) {
    return inner != nest && diverges(inner, analysis) &&
           llvm::any_of(collect<WriteOp>(inner), [&](WriteOp write) {
             auto scratch = write.getBase().getDefiningOp<ThreadScratchOp>();
             bool isPerLane = scratch && scratch.getUsed() && !nest->getParentOfType<NestOp>();
             return !isPerLane && !write.getBase().getDefiningOp<BufferOp>();
           });
  });
}

// A short inner loop runs four registers of lanes, so that no sum waits for its last addition. One
// that only adds up rows at loaded indices runs eight, to take more of a row for each cache miss.
// Any other has no registers to spare beyond two.
int64_t lockstepLanesFor(NestOp nest, const LaneAnalysis &analysis, const CpuTarget &target) {
  constexpr int64_t shortBody = 8, mostLanes = 64;
  int64_t registers = 8;
  for (NestOp each : collect<NestOp>(nest)) {
    if (each == nest && !nest.isInnermost())
      continue;
    TakeOp take = takeOf(each);
    int64_t operations = countVectorOperations(each, analysis);
    bool isShort = operations <= shortBody && !countGathers(each, nest, analysis) &&
                   (!take || take.getValues().size() <= 2);
    bool loadsRows = take && operations <= 3 &&
                     llvm::any_of(each.getBody()->getOps<ReadOp>(),
                                  [](ReadOp read) { return isIndex(read.getResult(0)); });
    registers = std::min<int64_t>(registers, !isShort ? 2 : loadsRows ? 8 : 4);
  }
  return std::min(mostLanes, registerLanesFor(nest, target.vectorBytes) * registers);
}

// A write that stays in place along the row is to scratch that each iteration has to itself.
std::optional<Variant> findInnerVersion(NestOp nest) {
  if (nest.isInnermost() || nest.getRole() || !canRunInLockstep(nest))
    return std::nullopt;
  Variant steps = rowMajor(nest, 1);
  LaneAnalysis analysis(nest, steps);
  auto isDense = [&](WriteOp write) {
    return isDefinedIn(nest, write.getBase()) ||
           analysis.elementStep(write.getOffset(), write.getParts().getTypes());
  };
  if (!llvm::all_of(collect<WriteOp>(nest), isDense) || writesWhileDiverging(nest, analysis))
    return std::nullopt;
  return steps;
}

/// Whether an iteration may read what the one before it wrote. A row then tests that, and is
/// scalar.
static bool mayRecur(NestOp inner) {
  return inner.isOrdered() && inner.isInnermost() &&
         !findConflicts(inner, LaneAnalysis(inner, inner.getVariantList().front().getSteps()))
              .empty();
}

static Index costOfBody(IndexBuilder &b, NestOp nest, NestOp outermost, const CpuTarget &target) {
  Index cost = b.index(countOperations(nest));
  for (NestOp inner : nestsIn(nest)) {
    auto [length, rows] = tripsOf(b, inner, outermost);
    Index each = costOfBody(b, inner, outermost, target);
    Index row = length * (each + loopCost / 2).max(waitsForFloats(inner) ? chainCost : 0);
    if (inner.getVariants() && !mayRecur(inner)) {
      int64_t lanes = registerLanesFor(inner, target.vectorBytes);
      LaneAnalysis analysis(inner, inner.getVariantList().front().getSteps());
      Index vectors = (length + (lanes - 1)).unsignedDiv(lanes);
      Index wide = vectors * (each + countGathers(inner, inner, analysis) * gatherCost * lanes);
      Index isWide = matchesAnyVariant(b, inner) & (length >= (takeOf(inner) ? lanes : lanes / 2));
      row = isWide.select(wide + entryCost / 2, row);
    }
    if (std::optional<Variant> steps = findInnerVersion(inner)) {
      LaneAnalysis analysis(inner, *steps);
      int64_t lanes = lockstepLanesFor(inner, analysis, target);
      Index group = GroupCost{b, inner, outermost, analysis, lanes, target}.of(inner);
      Index applies = matchesVariant(b, inner, b.getAttr<VariantAttr>(*steps));
      row = applies.select(row.min((length + (lanes - 1)).unsignedDiv(lanes) * group), row);
    }
    cost = cost + rows * row + (isa<WalkOp>(inner->getParentOp()) ? walkCost : entryCost);
  }
  return cost;
}

Index costAsWritten(IndexBuilder &b, NestOp nest, const CpuTarget &target) {
  return costOfBody(b, nest, nest, target);
}

} // namespace opsmith
