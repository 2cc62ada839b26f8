// Outer-loop vectorization: for each call, chooses whether a reduction's vectors hold neighbouring
// terms of one result, or neighbouring results.
//
//   nest [%planes, %rows, %columns] {        if the results are neighbours, and the terms are not
//     fold { nest [%k] {...} }         =>      chunks of results: see OuterLoopChunks.cpp
//   } {variants = ...}                       else
//                                              the nest as it was, whose vectors lie along %k
//
// The choice is made from the plan and not from a thread's share of it, since the two ways group a
// sum differently.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/schedule/OuterLoopChunks.h"
#include "codegen/cpu/schedule/Prefetch.h"
#include "dialects/nest/Variants.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VECTORIZEOUTERLOOPS
#include "codegen/cpu/Passes.h.inc"

/// With fewer neighbouring results than this, not even the narrowest vector is filled.
constexpr int64_t fewestColumns = 4;
/// With this many terms in a row, the horizontal reduction at its end takes little of its time.
constexpr int64_t longRow = 32;

static Index prefersOuterLoop(IndexBuilder &b, NestOp nest, WalkOp walk) {
  Index isBetter = loadPlannedExtent(b, walk.getPlan().getDefiningOp<PlanOp>(), 0) >= fewestColumns;
  for (FoldOp fold : nest.getBody()->getOps<FoldOp>()) {
    NestOp inner = nestOf(fold);
    Index prefersInner = b(inner.getExtents().back()) >= longRow, hasTerms = b.boolean(true);
    prefersInner = prefersInner & matchesAnyVariant(b, inner);
    for (Value extent : inner.getExtents())
      hasTerms = hasTerms & (b(extent) > 0);
    isBetter = isBetter & hasTerms & !prefersInner;
  }
  return isBetter;
}

/// Whether each result has few terms. With more, it is too early to prefetch for the next results.
static Index hasFewTerms(IndexBuilder &b, NestOp nest) {
  Index all = b.boolean(true);
  for (FoldOp fold : nest.getBody()->getOps<FoldOp>())
    all = all & (countOf(b, nestOf(fold).getExtents()) < longRow);
  return all;
}

static void addOuterLoopForms(NestOp nest, WalkOp walk, const CpuTarget &target) {
  IndexBuilder before(walk);
  Value isBetter = prefersOuterLoop(before, nest, walk), looksAhead = hasFewTerms(before, nest);
  SmallVector<VariantAttr> variants = nest.getVariantList();
  nest.removeVariantsAttr();
  for (VariantAttr variant : variants) {
    IndexBuilder b(nest);
    b.when(
        matchesVariant(b, nest, variant) & isBetter,
        [&] {
          auto clone = cast<NestOp>(b.clone(*nest));
          prefetchIn(walk, clone, looksAhead);
          vectorizeOuterLoop(clone, variant.getSteps(), target);
        },
        [&] { moveHere(b, nest); });
  }
}

namespace {

struct VectorizeOuterLoopsPass : impl::VectorizeOuterLoopsBase<VectorizeOuterLoopsPass> {
  using VectorizeOuterLoopsBase::VectorizeOuterLoopsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest.isInnermost() || !nest.getVariants())
        continue;
      auto walk = dyn_cast<WalkOp>(nest->getParentOp());
      if (!walk || nest.getRank() != BLOCK_RANK ||
          !llvm::all_of(nest.getVariantList(), [&](VariantAttr variant) {
            return canVectorizeOuterLoop(nest, variant.getSteps());
          })) {
        nest.emitError() << "variants around other nests need a walk's block, and regular folds";
        return signalPassFailure();
      }
      remark(nest, "reduction",
             "a vector holds neighbouring results if the terms are far apart, or fewer than " +
                 Twine(longRow));
      addOuterLoopForms(nest, walk, *target);
    }
  }
};

} // namespace
} // namespace opsmith
