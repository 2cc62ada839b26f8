// Dispatches over the variants of a nest.
//
//   nest [%n] (%a = .. step [%s], %b = .. step [%t])      if %s == 4 and %t == 0
//     {variants = [<4, 0>]}                         =>      nest [%n] (.. [4], .. [0]) {lanes = 16}
//                                                         else
//                                                           nest [%n] (.. [%s], .. [%t])
//
// Variants are a list and not a product: the first that matches runs. If none does, a body with
// enough arithmetic still runs in vectors, and gathers the operands that are not dense.
//
// In `y[a + i] = f(y[b + i])` along an ordered axis, an iteration may read what an earlier one
// wrote. Such a clone compares its addresses before each row, and runs the row as scalars if they
// conflict.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/vector/Dependences.h"
#include "dialects/nest/Variants.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPECIALIZE
#include "codegen/cpu/Passes.h.inc"

/// Gives `lanes` to a clone with constant steps, or to those of its rows that need no order.
static void assignLanes(NestOp clone, const CpuTarget &target) {
  int64_t lanes = lanesFor(clone, target.vectorBytes);
  SmallVector<Conflict> conflicts;
  if (clone.getOrdered().back())
    conflicts = findConflicts(clone, LaneAnalysis(clone));
  if (conflicts.empty())
    return clone.setLanes(lanes);
  peelOuterAxes(clone, clone.getRank() - 1);
  IndexBuilder b(clone);
  b.when(
      areHarmless(b, clone, conflicts),
      [&] {
        auto row = cast<NestOp>(b.clone(*clone));
        row.setOrdered(false);
        row.setLanes(lanes);
      },
      [&] { moveHere(b, clone); });
}

/// Puts a clone for the variant before the nest, and moves the nest to where the clone is not run.
static void peelVariant(NestOp nest, VariantAttr variant, const CpuTarget &target) {
  IndexBuilder b(nest);
  unsigned last = nest.getRank() - 1;
  b.when(
      matchesVariant(b, nest, variant),
      [&] {
        auto clone = cast<NestOp>(b.clone(*nest));
        IndexBuilder before(clone);
        for (auto [cursor, step] : llvm::enumerate(variant.getSteps()))
          if (step)
            clone.setStep(cursor, last, before.index(*step));
        assignLanes(clone, target);
      },
      [&] { moveHere(b, nest); });
}

static LogicalResult specialize(NestOp nest, const CpuTarget &target) {
  if (nest.hasPack())
    return nest.emitError()
           << "a nest with a pack cannot be specialized; run opsmith-order-axes first";
  if (!nest.isInnermost())
    return nest.emitError() << "a nest around others cannot be specialized; run "
                               "opsmith-vectorize-outer-loops first";
  SmallVector<VariantAttr> variants = nest.getVariantList();
  for (VariantAttr variant : variants)
    if (LaneAnalysis lanes(nest, variant.getSteps());
        nest.getOrdered().back() && !areTestable(nest, lanes, findConflicts(nest, lanes)))
      return nest.emitError() << "an ordered row cannot have a variant in which an iteration may "
                                 "touch what another writes, at an address that is not a cursor";
  tag(nest, Tag::Variants, nest.removeVariantsAttr());
  for (VariantAttr variant : variants)
    peelVariant(nest, variant, target);
  if (gainsFromGathers(nest))
    peelGeneralLockstep(nest, target);
  return success();
}

namespace {

struct SpecializePass : impl::SpecializeBase<SpecializePass> {
  using SpecializeBase::SpecializeBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.getVariants() && failed(specialize(nest, *target)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
