// Sums floats in blocks, and the blocks in pairs, so that the error grows with the logarithm of the
// length.
//
//   nest [%n] { take %v }   =>   for each block of %n {
//                                  %sum = fold { nest [%block] { take %v } }
//                                  push %sum, and merge the sums of equally many blocks
//                                }
//                                take the last sum that is left
//
// The blocks depend only on the extents and the lanes. A nest with few iterations is left alone.
#include "codegen/cpu/vector/BlockSums.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/SumBlocks.h"
#include "codegen/cpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BLOCKSUMS
#include "codegen/cpu/Passes.h.inc"

/// The terms in a block. With 64, a scalar block's error is about 1 ulp. Vector blocks are longer:
/// each lane has several accumulators, and combining them at a block's end takes time.
constexpr int64_t scalarTerms = 64, termsPerLane = 256;
/// The stack of sums that wait to be merged has room for any 64-bit number of blocks.
constexpr int64_t slots = 64;

/// The outermost op around `op` before which all the values are available.
static Operation *outermostPlaceFor(Operation *op, ValueRange values) {
  while (isa<NestOp, FoldOp, scf::IfOp, scf::ForOp>(op->getParentOp()) &&
         llvm::none_of(values, [&](Value value) { return isDefinedIn(op->getParentOp(), value); }))
    op = op->getParentOp();
  return op;
}

static void addInPairs(NestOp nest, FoldOp fold) {
  flattenPacks(nest);
  Values extents = nest.getExtents();
  // A window in lockstep, or a row of a sparse matrix, often has so few terms that the blocks'
  // bookkeeping would double its time.
  auto vector = dyn_cast<VectorType>(fold.getType(0));
  bool isRagged = !nest.getLanes() && llvm::any_of(extents, [](Value extent) {
    return extent.getParentRegion()->getParentOfType<NestOp>() != nullptr;
  });
  if (IndexBuilder b(nest); vector || isRagged)
    b.when(countOf(b, extents) <= scalarTerms, [&] { b.clone(*nest); }, [&] { moveHere(b, nest); });
  IndexBuilder early(outermostPlaceFor(nest, extents));
  Index terms = early.index(scalarTerms);
  if (nest.getLanes()) {
    // A row of a few vectors, whose length is not a constant, has one accumulator for each lane.
    auto lanes = static_cast<int64_t>(*nest.getLanes());
    Index row = early(extents.back());
    Index perLane =
        getConstantIntValue(extents.back())
            ? (row.min(termsPerLane * lanes) * scalarTerms).unsignedDiv(lanes).min(termsPerLane)
            : (row < termsPerLane / scalarTerms * lanes).select(terms, termsPerLane);
    terms = (row < lanes).select(terms, perLane * lanes);
  }
  IndexBuilder b(nest);
  int64_t slotBytes = wordBytes * (vector ? vector.getNumElements() : 1);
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

void blockSum(NestOp nest) {
  if (FoldOp fold = findFloatSum(nest); fold && !nest.hasFewIterations())
    addInPairs(nest, fold);
}

namespace {

struct BlockSumsPass : impl::BlockSumsBase<BlockSumsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      blockSum(nest);
  }
};

} // namespace
} // namespace opsmith
