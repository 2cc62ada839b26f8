// Prefetches, for the accesses of a large call, what they will need about a page later.
//
//   %plan = plan ...                         %far = runtime "ahead"(%plan, 1, 4)
//   walk %plan { nest (..., %at) {     =>    walk %plan { nest (..., %at) {
//     read %x[%at]                             read %x[%at] ahead %far
//
// The distance follows the plan, so that short rows with gaps between them are fetched, and the
// gaps are not. Only the last access to each tensor prefetches, unless the tensor is likely cached.
// An inner nest has no plan, and simply looks a page ahead. Where a whole row has one loaded index,
// the next row's index gives the address.
#include "codegen/cpu/schedule/Prefetch.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "dialects/support/IndexBuilder.h"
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

/// Whether the cursor has stride 0 along the statement's first axis, as a bias has along the batch.
static bool isReused(WalkOp walk, unsigned cursor) {
  auto plan = walk.getPlan().getDefiningOp<PlanOp>();
  size_t axes = plan.getExtents().size();
  return axes > 1 && !plan.getTabled() && isZeroStep(plan.getSteps()[cursor * axes]);
}

/// How far the other reads of a stencil lead this one through memory, at most. Only the foremost
/// finds lines that no other has brought in.
static Index emitLead(IndexBuilder &b, WalkOp walk, NestOp nest, ReadOp read) {
  auto plan = walk.getPlan().getDefiningOp<PlanOp>();
  size_t axes = plan.getExtents().size();
  // Returns where the read starts in the call, and its steps.
  auto describe = [&](ReadOp each) -> std::pair<Value, ValueRange> {
    auto sum = each.getOffset().getDefiningOp<arith::AddIOp>();
    auto cursor = dyn_cast<BlockArgument>(sum ? sum.getLhs() : each.getOffset());
    if (!cursor || cursor.getOwner() != nest.getBody() || (sum && isDefinedIn(walk, sum.getRhs())))
      return {};
    Value start = nest.getStarts()[cursor.getArgNumber()];
    auto moved = start.getDefiningOp<arith::AddIOp>();
    start = isDefinedIn(walk, start) ? (moved ? moved.getRhs() : b.index(0)) : start;
    if (isDefinedIn(walk, start))
      return {};
    return {sum ? b(start) + sum.getRhs() : start,
            plan.getSteps().slice(cursor.getArgNumber() * axes, axes)};
  };
  auto [own, steps] = describe(read);
  Index lead = b.index(0);
  for (ReadOp other : nest.getBody()->getOps<ReadOp>())
    if (own && other != read && other.getBase() == read.getBase())
      if (auto [start, its] = describe(other); start && llvm::equal(its, steps))
        lead = lead.max(b(start) - own);
  return lead;
}

void prefetchIn(WalkOp walk, NestOp nest, Value pays) {
  IndexBuilder b(walk);
  DenseSet<Value> bases;
  auto mark = [&](auto access) {
    BlockArgument cursor = findCursor(nest, access.getOffset());
    if (!cursor || (!bases.insert(access.getBase()).second && nest.isInnermost()))
      return;
    unsigned number = cursor.getArgNumber();
    if (nest.isInnermost() && isReused(walk, number))
      return;
    Value distance = b.runtime(
        "ahead", {walk.getPlan(), b.index(number), b.index(nest.getCursor(number).getWidth())},
        b.getIndexType());
    if (auto read = dyn_cast<ReadOp>(*access))
      distance = emitLead(b, walk, nest, read) + distance;
    access.getAheadMutable().assign(pays ? b(pays).select(distance, 0) : distance);
  };
  SmallVector<Operation *> ops = collect<Operation *>(nest);
  for (Operation *op : llvm::reverse(ops))
    TypeSwitch<Operation *>(op).Case<ReadOp, WriteOp>(mark);
}

void prefetchNextRow(NestOp row, ArrayRef<ReadOp> indices) {
  auto rows = dyn_cast<NestOp>(row->getParentOp());
  if (!rows || indices.empty() || llvm::any_of(indices, [&](ReadOp index) {
        return index.getOffset().getParentBlock() != rows.getBody() ||
               !isa<BlockArgument>(index.getOffset());
      }))
    return;
  IndexBuilder before(rows), b(row);
  Values steps(rows.getRank(), before.index(0));
  steps.back() = before.index(-1);
  Value left = rows.addCursor(before(rows.getExtents().back()) - 1, steps,
                              b.getAttr<CursorAttr>(0, Pace::Fixed, 1), named("left", b.getLoc()));
  auto startOf = [&](Value value) -> Value {
    auto cursor = dyn_cast<BlockArgument>(value);
    return cursor ? row.getStarts()[cursor.getArgNumber()] : Value();
  };
  Slicer own(b, row, startOf), next(b, row, startOf);
  for (ReadOp index : indices) {
    Value step = rows.getSteps(cast<BlockArgument>(index.getOffset()).getArgNumber()).back();
    Value offset = b(index.getOffset()) + (b(left) == 0).select(b.index(0), step);
    next.map(index.getParts(),
             ReadOp::create(b, index.getResultTypes(), index.getBase(), offset, index.getMask())
                 .getParts());
  }
  for (ReadOp read : row.getBody()->getOps<ReadOp>()) {
    auto sources = sourcesOf(row, read.getOffset());
    auto isSource = [&](ReadOp index) { return sources.contains(index.getResult(0)); };
    auto mustStay = [&](Value source) {
      return isa<OpResult>(source) && isDefinedIn(row, source) && !isPure(source.getDefiningOp());
    };
    if (llvm::any_of(indices, isSource) && llvm::none_of(sources, mustStay)) {
      Index later = b(next.copy(read.getOffset()));
      read.getAheadMutable().assign(later - own.copy(read.getOffset()));
    }
  }
}

/// Prefetches a page ahead. Skips tensors that the nest both reads and writes: an earlier nest has
/// cached them.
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
