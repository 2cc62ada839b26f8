// Cuts a long reduction that has few results into enough pieces to fill a GPU.
//
//   nest [%m] { fold { nest [%n] } }   =>   nest [%pieces, %m] { write a partial result }
//                                           nest [%m] { combine them }
//
// codegen/common/ReductionSplitter.cpp has the transformation, and what it leaves alone.
#include "codegen/common/Memory.h"
#include "codegen/common/ReductionSplitter.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Warps.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_GPUSPLITREDUCTIONS
#include "codegen/gpu/Passes.h.inc"

/// A GPU holds about this many threads at once.
constexpr int64_t residentThreads = 1 << 18, residentWarps = residentThreads / WARP_THREADS;
constexpr int64_t leastTermsOfWarp = 256;

/// A whole warp shares a piece whose terms are neighbours, so fewer such pieces fill the GPU.
static Index limitToWarps(IndexBuilder &b, NestOp outer, NestOp inner, Index pieces) {
  Index most = countOf(b, inner.getExtents()).unsignedDiv(leastTermsOfWarp).min(pieces);
  most = most.min(b.index(residentWarps).unsignedDiv(countOf(b, outer.getExtents()).max(1)));
  return fillsAWarp(b, inner).select(most, pieces);
}

constexpr SplitPolicy gpuPolicy{.mostResults = 1 << 16,
                                .mostPieces = 4096,
                                .mostPartials = residentThreads,
                                .leastTerms = 512,
                                .shortestPiece = 64,
                                .limitPieces = limitToWarps};

namespace {

struct GpuSplitReductionsPass : impl::GpuSplitReductionsBase<GpuSplitReductionsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      splitReduction(nest, gpuPolicy);
  }
};

} // namespace
} // namespace opsmith
