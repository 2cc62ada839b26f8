// Cuts a long reduction that has few results into pieces for the CPU's threads to share.
//
//   nest [%m] { fold { nest [%n] } }   =>   nest [%pieces, %m] { write a partial result }
//                                           nest [%m] {role = totals} { combine them }
//
// codegen/common/ReductionSplitter.cpp has the transformation, and what it leaves alone.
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

namespace {

struct SplitReductionsPass : impl::SplitReductionsBase<SplitReductionsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (NestOp totals = splitReduction(nest, cpuPolicy))
        totals.walk([](NestOp each) { each.setRole(NestRole::Totals); });
  }
};

} // namespace
} // namespace opsmith
