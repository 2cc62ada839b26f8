// Cuts a long reduction that has few results into pieces for the CPU's threads to share.
//
//   nest [%m] { fold { nest [%n] } }   =>   nest [%pieces, %m] { write a partial result }
//                                           nest [%m] {role = totals} { combine them }
//
// codegen/common/ReductionSplitter.cpp has the transformation, and what it leaves alone.
#include "codegen/common/Folds.h"
#include "codegen/common/ReductionSplitter.h"
#include "codegen/cpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "codegen/cpu/Passes.h.inc"

/// Up to 4096 results are split, since threads that divided the results instead would each read
/// less than a page of every row.
constexpr SplitPolicy cpuPolicy{.mostResults = 4096,
                                .mostPieces = 64,
                                .mostPartials = 1 << 15,
                                .leastTerms = 1 << 15,
                                .shortestPiece = 256};

static void splitForThreads(NestOp nest) {
  FoldOp fold = findOnlyFold(nest);
  // A `gathered` reduction may have any number of partial results, so it sums floats in blocks.
  bool needsBlocks = fold && nestOf(fold).getGathered() && sumsFloats(fold);
  NestOp totals = splitReduction(nest, cpuPolicy);
  if (!totals)
    return;
  totals.walk([](NestOp each) { each.setRole(NestRole::Totals); });
  if (needsBlocks)
    collect<NestOp>(totals).front().removeRoleAttr();
}

namespace {

struct SplitReductionsPass : impl::SplitReductionsBase<SplitReductionsPass> {
  void runOnOperation() override {
    llvm::for_each(collect<NestOp>(getOperation()), splitForThreads);
  }
};

} // namespace
} // namespace opsmith
