// Sums floats in blocks, and the blocks in pairs, so that the error grows with the logarithm of the
// length.
//
//   nest [%n] { take %v }   =>   for each block of %n {
//                                  %part = fold { nest [%block] { take %v } }
//                                  push %part, and merge the sums of equally many blocks
//                                }
//                                take the last sum that is left
//
// The blocks depend only on the extents. A GPU thread has no quick memory for the sums that wait,
// and so takes each block's sum at once.
#include "codegen/common/BlockSums.h"
#include "codegen/common/Folds.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BLOCKSUMS
#include "codegen/common/Passes.h.inc"

/// A scalar block's error is then about 1 in its last place. Vector code has several sums in each
/// lane, and takes longer to bring them together at a block's end.
constexpr int64_t scalarTerms = 64, termsPerLane = 256;
/// A GPU thread's block has constant sides, so that finding it takes no division.
constexpr int64_t onlySide = 256, eachSide = 16;
constexpr int64_t slots = 64, slotBytes = 8;

static Operation *outermostPlaceFor(Operation *op, ValueRange values) {
  while (isa<NestOp, FoldOp, scf::IfOp, scf::ForOp>(op->getParentOp()) &&
         llvm::none_of(values, [&](Value value) { return isDefinedIn(op->getParentOp(), value); }))
    op = op->getParentOp();
  return op;
}

static Values sumBlock(IndexBuilder &b, NestOp nest, FoldOp fold, ValueRange begins,
                       ValueRange sizes) {
  Values sums = foldLike(b, fold, 0, [&] { moveHere(b, nest); });
  for (auto [axis, begin, size] : llvm::enumerate(begins, sizes))
    sliceAxis(nest, axis, begin, size);
  return sums;
}

static void addInTurn(NestOp nest, FoldOp fold) {
  flattenPacks(nest);
  Values extents = nest.getExtents();
  IndexBuilder b(nest);
  Values sizes(extents.size(), b.index(extents.size() == 1 ? onlySide : eachSide));
  forEachBlock(b, b, extents, sizes, [&](const BoxBlock &block) {
    TakeOp::create(b, sumBlock(b, nest, fold, block.begins, block.sizes));
  });
}

static void addInPairs(NestOp nest, FoldOp fold) {
  flattenPacks(nest);
  Values extents = nest.getExtents();
  IndexBuilder early(outermostPlaceFor(nest, extents));
  Index terms = early.index(scalarTerms);
  if (nest.getLanes()) {
    // Each row gives the fold one scalar, and a row that is shorter than a vector one for each
    // term.
    auto lanes = static_cast<int64_t>(*nest.getLanes());
    Index row = early(extents.back());
    terms =
        (row < lanes)
            .select(terms, (row.min(termsPerLane * lanes) * scalarTerms).min(termsPerLane * lanes));
  }
  IndexBuilder b(nest);
  Values stacks = llvm::map_to_vector(
      fold.getResults(), [&](Value) -> Value { return BufferOp::create(b, slots * slotBytes); });
  auto store = [&](ValueRange values, Index slot) {
    writeEach(b, values, stacks, slot * slotBytes);
  };
  auto load = [&](Index slot) { return readEach(b, fold, stacks, slot * slotBytes); };
  store(fold.getIdentities(), b.index(0));
  auto sum = [&](ValueRange begins, ValueRange sizes, Index slot) {
    store(sumBlock(b, nest, fold, begins, sizes), slot);
  };
  auto merge = [&](Index slot) {
    Values below = load(slot - 1);
    store(applyCombiner(b, fold, below, load(slot)), slot - 1);
  };
  sumInBlocks(b, early, extents, {terms, sum, merge});
  TakeOp::create(b, load(b.index(0)));
}

void blockSum(NestOp nest, bool forGpu) {
  if (TakeOp take = takeOf(nest);
      take && !nest.getSmall() && !nest.getVariants() && sumsFloats(take.getFold()))
    (forGpu ? addInTurn : addInPairs)(nest, take.getFold());
}

namespace {

struct BlockSumsPass : impl::BlockSumsBase<BlockSumsPass> {
  using Base::Base;
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      blockSum(nest, forGpu);
  }
};

} // namespace
} // namespace opsmith
