// Turns the last axis of each nest that has `lanes` into vector loops.
//
// With masks, a row is whole vectors and then a partial one, and a `brief` row is all partial ones:
//
//   nest [%n] {lanes = 16}   =>   for %i = 0 to %whole step 16 { vector body }
//                                 if %whole < %n { vector body, under a mask }
//
// Without masks, the last vector is moved back to end with the row. It then repeats some elements.
// So that an op which works in place does not apply itself to them twice, that vector is computed
// before the others and stored after them. A row shorter than a vector takes narrower ones in the
// same way, or else scalars.
//
// A long row whose write may stream starts with a partial or repeated vector too, which aligns the
// stores after it.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/schedule/Prefetch.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "codegen/cpu/vector/VectorBody.h"
#include "codegen/cpu/vector/VectorFold.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VECTORIZE
#include "codegen/cpu/Passes.h.inc"

/// The shortest row, in vectors, that repays the extra vector which aligns it.
constexpr int64_t alignedVectors = 8;
/// Narrower vectors go down to a quarter of the width, but not below this many lanes.
constexpr int64_t fewestLanes = 4;
/// In ops: a fill or a move, with its address.
constexpr size_t shortBody = 3;

namespace {

class RowEmitter {
public:
  explicit RowEmitter(NestOp nest)
      : nest(nest), b(nest), lanes(static_cast<int64_t>(*nest.getLanes())),
        n(b(nest.getExtents()[0])), streamed(nest.getBrief() ? WriteOp() : findStreamingWrite()) {}

  void emitMasked() {
    if (nest.getBrief() && nest.getBrief() <= nest.getLanes()) {
      emitVectorBody(b, nest, {lanes, b.index(0), n});
    } else if (nest.getBrief()) {
      b.loop(b.index(0), n, b.index(lanes),
             [&](Index at) { emitVectorBody(b, nest, {lanes, at, (n - at).min(lanes)}); });
    } else {
      auto emitPartial = [&](Index begin, Index count) {
        b.when(count != 0, [&] { emitVectorBody(b, nest, {lanes, begin, count}); });
      };
      Index head = emitHeadLength(), end = head + ((n - head) & -lanes);
      if (streamed)
        emitPartial(b.index(0), head);
      emitWhole(head, end);
      emitPartial(end, n - end);
    }
  }

  void emitNarrow(int64_t width) {
    if (width < std::max(fewestLanes, lanes / 4)) {
      cast<NestOp>(b.clone(*nest)).removeLanesAttr();
      return;
    }
    b.when(n >= width, [&] { emitRepeating(width); }, [&] { emitNarrow(width / 2); });
  }

  /// The row has at least `width` elements, and fewer than twice that unless it is the full width.
  void emitRepeating(int64_t width) {
    Index last = n - width;
    bool loops = width == lanes && nest.getBrief().value_or(UINT64_MAX) > 2 * *nest.getLanes();
    SmallVector<WriteOp> deferred =
        emitVectorBody(b, nest, {.lanes = width, .first = last, .prefetches = false});
    auto emitFirst = [&] {
      return emitVectorBody(b, nest, {.lanes = width, .first = b.index(0), .prefetches = !loops});
    };
    if (!loops) {
      llvm::append_range(deferred, emitFirst());
    } else if (!streamed) {
      emitWhole(b.index(0), last);
    } else {
      Index head = emitHeadLength(), hasHead = head != 0;
      // An ordinary store to a line that was streamed waits for memory, so none is made in vain.
      Index hasTail = ((n - head) & (lanes - 1)) != 0;
      deferred[0].getMaskMutable().assign(hasTail);
      Values parts = b.chooseAll(
          hasHead,
          [&] {
            WriteOp first = emitFirst()[0];
            Values own = first.getParts();
            first.erase();
            return own;
          },
          Values(streamed.getParts().size(), b.zero(deferred[0].getParts()[0].getType())));
      emitWhole(head, hasTail.select(last, n));
      WriteOp::create(b, parts, streamed.getBase(), nest.getStarts()[0], hasHead);
    }
    for (WriteOp write : deferred)
      moveHere(b, write);
  }

private:
  WriteOp findStreamingWrite() {
    for (WriteOp write : nest.getBody()->getOps<WriteOp>())
      if (write.getStreaming() && !write.getMask() && nest.getNumCursors() &&
          write.getOffset() == nest.getBody()->getArgument(0) &&
          !isDefinedIn(nest, write.getBase()) &&
          LaneAnalysis(nest).elementStep(write.getOffset(), write.getParts().getTypes()) == 1)
        return write;
    return {};
  }

  /// The elements before the first aligned vector. Sets `aligned` to whether they lead to one.
  Index emitHeadLength() {
    if (!streamed)
      return b.index(0);
    int64_t width = LaneAnalysis(nest).stepOf(streamed.getOffset());
    Index address = addressOf(b, streamed.getBase()) + nest.getStarts()[0];
    Index toAligned = address * -1 & (lanes * width - 1);
    Values found = b.chooseAll(
        n >= alignedVectors * lanes,
        [&] {
          Index isWhole = (address & (width - 1)) == 0;
          return Values{isWhole, isWhole.select(toAligned.unsignedDiv(width), 0)};
        },
        Values{toAligned == 0, b.index(0)});
    aligned = found[0];
    return b(found[1]);
  }

  /// A short body on half a cache line spends half of its time on the loop, and on asking twice for
  /// each line.
  bool gainsFromPairs() {
    return 2 * lanes * widestScalar(nest) == lineBytes &&
           nest.getBody()->getOperations().size() <= shortBody;
  }

  void emitPairs(Index begin, Index end) {
    Index paired = begin + ((end - begin + (lanes - 1)) & (-2 * lanes));
    b.loop(begin, paired, b.index(2 * lanes),
           [&](Index at) { emitVectorBody(b, nest, {2 * lanes, at}); });
    b.when(paired < end, [&] { emitVectorBody(b, nest, {lanes, paired}); });
  }

  /// Emits the whole vectors that start before `end`.
  void emitWhole(Value begin, Value end) {
    auto emitLoop = [&](bool nontemporal) {
      if (!nontemporal && gainsFromPairs())
        return emitPairs(b(begin), b(end));
      b.loop(begin, end, b.index(lanes),
             [&](Index at) { emitVectorBody(b, nest, {lanes, at, Value(), nontemporal}); });
    };
    if (!streamed)
      return emitLoop(false);
    b.when(b(aligned) & streamed.getStreaming(), [&] { emitLoop(true); }, [&] { emitLoop(false); });
  }

  NestOp nest;
  IndexBuilder b;
  int64_t lanes;
  Index n;
  WriteOp streamed;
  Value aligned;
};

} // namespace

/// The row's own writes cannot change an index that it loads from elsewhere.
static void hoistIndices(NestOp row) {
  LaneAnalysis lanes(row);
  SmallVector<ReadOp> indices;
  for (ReadOp read : llvm::make_early_inc_range(row.getBody()->getOps<ReadOp>())) {
    auto cursor = dyn_cast<BlockArgument>(read.getOffset());
    if (!isIndex(read.getResult(0)) || read.getMask() || isDefinedIn(row, read.getBase()) ||
        !cursor || cursor.getOwner() != row.getBody() || !lanes.isUniform(cursor) ||
        llvm::any_of(row.getBody()->getOps<WriteOp>(),
                     [&](WriteOp write) { return write.getBase() == read.getBase(); }))
      continue;
    IndexBuilder b(row);
    read.getOffsetMutable().set(row.getStarts()[cursor.getArgNumber()]);
    read.getMaskMutable().assign(b(row.getExtents()[0]) > 0);
    read->moveBefore(row);
    indices.push_back(read);
  }
  prefetchNextRow(row, indices);
}

/// A row stays within one item, so its pointers are found once.
static void hoistPointers(NestOp row) {
  for (ItemOp item : row.getBody()->getOps<ItemOp>())
    if (BlockArgument cursor = entryCursorOf(item.getData());
        cursor && cursor.getOwner() == row.getBody())
      item.getOffsetMutable().set(row.getStarts()[cursor.getArgNumber()]);
  for (Operation &op : llvm::make_early_inc_range(*row.getBody()))
    if (isa<ItemOp, arith::SelectOp>(op) &&
        llvm::none_of(op.getOperands(), [&](Value operand) { return isDefinedIn(row, operand); }))
      op.moveBefore(row);
}

static NestOp isolateRow(NestOp nest) {
  peelOuterAxes(nest, nest.getRank() - 1);
  hoistPointers(nest);
  hoistIndices(nest);
  return nest;
}

/// Rows shorter than a vector get outer loops of their own, which carry less from row to row.
static void emitWithoutMasks(NestOp nest, int64_t lanes) {
  IndexBuilder b(nest);
  auto emit = [&](void (RowEmitter::*way)(int64_t), int64_t width) {
    NestOp row = isolateRow(cast<NestOp>(b.clone(*nest)));
    (RowEmitter(row).*way)(width);
    row.erase();
  };
  b.when(
      b(nest.getExtents().back()) >= lanes, [&] { emit(&RowEmitter::emitRepeating, lanes); },
      [&] { emit(&RowEmitter::emitNarrow, lanes / 2); });
}

static LogicalResult vectorize(NestOp nest, const CpuTarget &target) {
  if (!llvm::isPowerOf2_64(*nest.getLanes()) || *nest.getLanes() > 128)
    return nest.emitError() << "lanes must be a power of two, up to 128";
  LaneAnalysis analysis(nest);
  if (!analysis.canVectorize())
    return nest.emitError() << "a nest with lanes may hold only arithmetic, reads, and writes that "
                               "advance by a small constant";
  auto lanes = static_cast<int64_t>(*nest.getLanes());
  // Where its guard is false, a scatter's row is left with nothing to do.
  bool writes = !nest.getBody()->getOps<WriteOp>().empty();
  if (takeOf(nest))
    emitVectorFold(isolateRow(nest));
  else if (writes && target.hasMasks && !analysis.updatesDensely())
    RowEmitter(isolateRow(nest)).emitMasked();
  else if (writes)
    emitWithoutMasks(nest, lanes);
  nest.erase();
  return success();
}

namespace {

struct VectorizePass : impl::VectorizeBase<VectorizePass> {
  using VectorizeBase::VectorizeBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.getLanes() && !nest.getVariants() && failed(vectorize(nest, *target)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
