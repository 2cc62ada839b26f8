// Sums each thread's floats in blocks, which keeps the rounding error of a long sum small.
//
//   nest [%n] { take %v }   =>   for each block of %n {
//                                  take (fold { nest [%block] { take %v } })
//                                }
//
// The CPU adds its blocks in pairs, which needs a stack of sums. A GPU thread has no fast memory
// that it can index, so it adds each block's sum to the total at once.
#include "codegen/common/NestEditing.h"
#include "codegen/common/SumBlocks.h"
#include "codegen/gpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_GPUBLOCKSUMS
#include "codegen/gpu/Passes.h.inc"

/// A block is a row of 256 terms, or has 16 along each of several axes. Its sides are constants, so
/// that finding it takes no division.
constexpr int64_t rowSide = 256, boxSide = 16;

static void addInSequence(NestOp nest, FoldOp fold) {
  flattenPacks(nest);
  Values extents = nest.getExtents();
  IndexBuilder b(nest);
  Values sizes(extents.size(), b.index(extents.size() == 1 ? rowSide : boxSide));
  // Only blocks that lie within one row visit the iterations in row-major order.
  if (nest.isOrdered()) {
    llvm::fill(sizes, b.index(1));
    sizes.back() = b.index(rowSide);
  }
  forEachBlock(b, b, extents, sizes, [&](const BoxBlock &block) {
    TakeOp::create(b, sumBlock(b, nest, fold, block.begins, block.sizes));
  });
}

namespace {

struct GpuBlockSumsPass : impl::GpuBlockSumsBase<GpuBlockSumsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (FoldOp fold = findFloatSum(nest))
        addInSequence(nest, fold);
  }
};

} // namespace
} // namespace opsmith
