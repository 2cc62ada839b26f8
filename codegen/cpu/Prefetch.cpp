// Has the accesses of a large call ask for what they will need about a page later.
//
//   %plan = plan ...                         %far = runtime "ahead"(%plan, 1, 4)
//   walk %plan { nest (..., %at) {     =>    walk %plan { nest (..., %at) {
//     read %x[%at]                             read %x[%at] ahead %far
//
// The distance follows the plan, so that short rows with gaps between them are fetched, and the
// gaps are not. Only the last access to each tensor asks. Nothing tells where a loaded index will
// lead next. An inner nest has no plan, and simply looks a page ahead.
#include "codegen/cpu/Prefetch.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "dialects/ir/IndexBuilder.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PREFETCH
#include "codegen/cpu/Passes.h.inc"

/// The nest's cursor that an offset follows, unless it depends on data.
static BlockArgument findCursor(NestOp nest, Value offset) {
  BlockArgument found;
  for (Value source : sourcesOf(nest, offset)) {
    if (source.getDefiningOp<ReadOp>())
      return {};
    auto cursor = dyn_cast<BlockArgument>(source);
    auto owner = cursor ? dyn_cast<NestOp>(cursor.getOwner()->getParentOp()) : NestOp();
    if (owner && owner.getCursor(cursor.getArgNumber()).getWidth())
      found = owner == nest ? cursor : findCursor(nest, owner.getStarts()[cursor.getArgNumber()]);
  }
  return found;
}

void prefetchIn(WalkOp walk, NestOp nest, Value pays) {
  IndexBuilder b(walk);
  DenseSet<Value> bases;
  auto mark = [&](auto access) {
    BlockArgument cursor = findCursor(nest, access.getOffset());
    if (!cursor || (!bases.insert(access.getBase()).second && nest.isInnermost()))
      return;
    unsigned number = cursor.getArgNumber();
    Value distance = b.runtime(
        "ahead", {walk.getPlan(), b.index(number), b.index(nest.getCursor(number).getWidth())},
        b.getIndexType());
    access.getAheadMutable().assign(pays ? b(pays).select(distance, 0) : distance);
  };
  SmallVector<Operation *> ops = collect<Operation *>(nest);
  for (Operation *op : llvm::reverse(ops))
    TypeSwitch<Operation *>(op).Case<ReadOp, WriteOp>(mark);
}

/// What such a nest updates, an earlier one has brought in.
static void prefetchInner(NestOp nest) {
  Value page = IndexBuilder(nest).index(PREFETCH_BYTES);
  auto reads = nest.getBody()->getOps<ReadOp>();
  auto writes = nest.getBody()->getOps<WriteOp>();
  auto mark = [&](auto access) {
    auto isAtBase = [&](auto other) { return other.getBase() == access.getBase(); };
    if (isa<BlockArgument>(access.getOffset()) &&
        !(llvm::any_of(reads, isAtBase) && llvm::any_of(writes, isAtBase)))
      access.getAheadMutable().assign(page);
  };
  llvm::for_each(reads, mark);
  llvm::for_each(writes, mark);
}

namespace {

struct PrefetchPass : impl::PrefetchBase<PrefetchPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (!nest.getVariants() || !nest.isInnermost())
        continue;
      if (nest->getParentOfType<NestOp>())
        prefetchInner(nest);
      else if (auto walk = dyn_cast<WalkOp>(nest->getParentOp()))
        prefetchIn(walk, nest);
    }
  }
};

} // namespace
} // namespace opsmith
