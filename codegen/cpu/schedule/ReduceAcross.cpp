// Chooses, for each call, which way a reduction's vectors lie.
//
//   nest [%planes, %rows, %columns] {        if the results are neighbours, and the terms are not
//     fold { nest [%k] {...} }         =>      a vector holds several results: see Across.cpp
//   } {variants = ...}                       else
//                                              the nest as it was, whose vectors lie along %k
//
// The choice is made from the plan and not from a thread's share of it, since the two ways group a
// sum differently.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/schedule/Across.h"
#include "codegen/cpu/schedule/Prefetch.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_REDUCEACROSS
#include "codegen/cpu/Passes.h.inc"

/// The narrowest vector.
constexpr int64_t fewestColumns = 4;
/// From here on, bringing a vector's lanes together at the end of a row is a small part of its
/// time.
constexpr int64_t longRow = 32;

static Index isBetterAcross(IndexBuilder &b, NestOp nest, WalkOp walk) {
  Index isBetter = loadWord(b, walk.getPlan(), PLAN_ORIGIN + nest.getNumCursors()) >= fewestColumns;
  for (FoldOp fold : nest.getBody()->getOps<FoldOp>()) {
    NestOp inner = nestOf(fold);
    Index isAlong = b(inner.getExtents().back()) >= longRow, hasTerms = b.boolean(true);
    isAlong = isAlong & matchesAnyVariant(b, inner);
    for (Value extent : inner.getExtents())
      hasTerms = hasTerms & (b(extent) > 0);
    isBetter = isBetter & hasTerms & !isAlong;
  }
  return isBetter;
}

/// With more terms, the next results are too far off to fetch for.
static Index hasFewTerms(IndexBuilder &b, NestOp nest) {
  Index all = b.boolean(true);
  for (FoldOp fold : nest.getBody()->getOps<FoldOp>())
    all = all & (countOf(b, nestOf(fold).getExtents()) < longRow);
  return all;
}

static void chooseWay(NestOp nest, WalkOp walk, const CpuTarget &target) {
  IndexBuilder before(walk);
  Value isBetter = isBetterAcross(before, nest, walk), looksAhead = hasFewTerms(before, nest);
  for (auto steps : cast<ArrayAttr>(nest.removeVariantsAttr()).getAsRange<DenseI64ArrayAttr>()) {
    IndexBuilder b(nest);
    b.when(
        matchesVariant(b, nest, steps) & isBetter,
        [&] {
          auto clone = cast<NestOp>(b.clone(*nest));
          prefetchIn(walk, clone, looksAhead);
          reduceAcross(clone, steps.asArrayRef(), target);
        },
        [&] { moveHere(b, nest); });
  }
}

namespace {

struct ReduceAcrossPass : impl::ReduceAcrossBase<ReduceAcrossPass> {
  using ReduceAcrossBase::ReduceAcrossBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest.isInnermost() || !nest.getVariants())
        continue;
      auto walk = dyn_cast<WalkOp>(nest->getParentOp());
      if (!walk || nest.getRank() != BLOCK_RANK ||
          !llvm::all_of(nest.getVariants()->getAsRange<DenseI64ArrayAttr>(),
                        [&](DenseI64ArrayAttr steps) { return canReduceAcross(nest, steps); })) {
        nest.emitError() << "variants around other nests need a walk's block, and regular folds";
        return signalPassFailure();
      }
      remark(nest, "reduction",
             "a vector holds neighbouring results if the terms are far apart, or fewer than " +
                 Twine(longRow));
      chooseWay(nest, walk, *target);
    }
  }
};

} // namespace
} // namespace opsmith
