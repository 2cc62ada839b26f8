// Has each access of a large call ask for what it will need about a page later.
//
//   %plan = plan ...                         %far = runtime "ahead"(%plan, 1, 4)
//   walk %plan { nest (..., %at) {     =>    walk %plan { nest (..., %at) {
//     read %x[%at]                             read %x[%at] ahead %far
//
// The distance follows the plan, so that short rows with gaps between them are fetched, and the
// gaps are not. Nothing tells where a loaded index will lead next.
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "dialects/ir/IndexBuilder.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PREFETCH
#include "codegen/cpu/Passes.h.inc"

/// The cursor that an offset follows, unless it depends on data.
static BlockArgument findCursor(NestOp nest, Value offset) {
  BlockArgument found;
  for (Value source : sourcesOf(nest, offset)) {
    if (source.getDefiningOp<ReadOp>())
      return {};
    if (auto cursor = dyn_cast<BlockArgument>(source);
        cursor && cursor.getOwner() == nest.getBody() &&
        nest.getCursor(cursor.getArgNumber()).getWidth())
      found = cursor;
  }
  return found;
}

static void prefetchIn(WalkOp walk, NestOp nest) {
  IndexBuilder b(walk);
  SmallVector<Value> distances(nest.getNumCursors());
  auto mark = [&](auto access) {
    BlockArgument cursor = findCursor(nest, access.getOffset());
    if (!cursor)
      return;
    unsigned number = cursor.getArgNumber();
    if (!distances[number])
      distances[number] = b.runtime(
          "ahead", {walk.getPlan(), b.index(number), b.index(nest.getCursor(number).getWidth())},
          b.getIndexType());
    access.getAheadMutable().assign(distances[number]);
  };
  llvm::for_each(nest.getBody()->getOps<ReadOp>(), mark);
  llvm::for_each(nest.getBody()->getOps<WriteOp>(), mark);
}

namespace {

struct PrefetchPass : impl::PrefetchBase<PrefetchPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (auto walk = dyn_cast<WalkOp>(nest->getParentOp());
          walk && !nest->getParentOfType<NestOp>() && nest.getLanes() && !nest.getTile())
        prefetchIn(walk, nest);
  }
};

} // namespace
} // namespace opsmith
