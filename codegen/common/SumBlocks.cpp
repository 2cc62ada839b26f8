#include "codegen/common/SumBlocks.h"
#include "codegen/common/NestEditing.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace opsmith {

FoldOp findFloatSum(NestOp nest) {
  TakeOp take = takeOf(nest);
  return take && sumsFloats(take.getFold()) ? take.getFold() : FoldOp();
}

Values sumBlock(IndexBuilder &b, NestOp nest, FoldOp fold, ValueRange begins, ValueRange sizes) {
  Values sums = foldLike(b, fold, 0, [&] { moveHere(b, nest); });
  for (auto [axis, begin, size] : llvm::enumerate(begins, sizes))
    sliceAxis(nest, axis, begin, size);
  return sums;
}

void forEachBlock(IndexBuilder &b, IndexBuilder &early, ValueRange extents, ValueRange sizes,
                  function_ref<void(const BoxBlock &)> body) {
  size_t rank = extents.size();
  Values counts(rank), begins(rank), own(rank);
  Index last = early.index(1);
  for (size_t axis = 0; axis < rank; ++axis) {
    counts[axis] = (early(extents[axis]) + (early(sizes[axis]) - 1)).unsignedDiv(sizes[axis]);
    last = last * counts[axis];
  }
  last = last - 1;
  std::function<void(size_t, Index)> loopFrom = [&](size_t axis, Index number) {
    if (axis < rank)
      return b.loop(b.index(0), counts[axis], b.index(1), [&](Index block) {
        begins[axis] = block * sizes[axis];
        own[axis] = (b(extents[axis]) - begins[axis]).min(sizes[axis]);
        loopFrom(axis + 1, number * counts[axis] + block);
      });
    body({begins, own, number, last});
  };
  loopFrom(0, b.index(0));
}

// The slots are a stack that works like a binary counter. After 6 blocks, which is 110 in binary,
// slot 0 has the sum of four and slot 1 that of two. A new block goes on top, and each carry merges
// the top two slots. The last block merges them all.
void sumInBlocks(IndexBuilder &b, IndexBuilder &early, ValueRange extents,
                 const Blocking &blocking) {
  Values sizes(extents.size(), blocking.terms);
  for (size_t axis = extents.size(); axis-- > 1;)
    sizes[axis - 1] = early(sizes[axis]).unsignedDiv(early(extents[axis]).max(1)).max(1);
  auto countBits = [&](Index bits) {
    return b(math::CtPopOp::create(b, bits.to(b.getI64Type()))).to(b.getIndexType());
  };
  forEachBlock(b, early, extents, sizes, [&](const BoxBlock &block) {
    Index slot = countBits(block.number);
    blocking.sum(block.begins, block.sizes, slot);
    Index merges =
        (block.number == block.lastNumber).select(slot, slot + 1 - countBits(block.number + 1));
    b.loop(b.index(0), merges, b.index(1), [&](Index merged) { blocking.merge(slot - merged); });
  });
}

} // namespace opsmith
