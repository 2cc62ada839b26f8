// Turns the last axis of each nest that has `lanes` into vector loops.
//
// With masks, a row is whole vectors and then a partial one, and a row with a bound on its
// length is all partial ones:
//
//   nest [%n] {lanes = 16}   =>   for %i = 0 to %whole step 16 { vector body }
//                                 if %whole < %n { vector body, under a mask }
//
// Without masks, the last vector is moved back to end with the row. It then repeats some elements.
// So that an op which works in place does not apply itself to them twice, that vector is computed
// before the others and stored after them. A row shorter than a vector takes narrower ones in the
// same way, or else scalars. A body that reads after it writes cannot have its stores delayed, so
// its row ends with scalars instead.
//
// A long row whose write may stream starts with a partial or repeated vector too, which aligns the
// stores after it.
//
// An ordered row may have `lanes` only if it has no conflicts: see Dependences.h.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/schedule/Prefetch.h"
#include "codegen/cpu/vector/Dependences.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "codegen/cpu/vector/RowEnds.h"
#include "codegen/cpu/vector/VectorBody.h"
#include "codegen/cpu/vector/VectorFold.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VECTORIZE
#include "codegen/cpu/Passes.h.inc"

/// The shortest row, in vectors, that repays the extra vector which aligns it.
constexpr int64_t alignedVectors = 8;
/// The number of ops in a fill or a move, with its address.
constexpr size_t shortBody = 3;

namespace {

class RowEmitter {
public:
  explicit RowEmitter(NestOp nest)
      : nest(nest), b(nest), lanes(static_cast<int64_t>(*nest.getLanes())),
        n(b(nest.getExtents()[0])),
        streamed(nest.getLongestRow() ? WriteOp() : findStreamingWrite()) {}

  void emitMasked() {
    if (nest.getLongestRow() && nest.getLongestRow() <= nest.getLanes()) {
      emitVectorBody(b, nest, {lanes, b.index(0), n});
    } else if (nest.getLongestRow()) {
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

  void emitWithScalarTail() {
    Index whole = n & -lanes;
    b.loop(b.index(0), whole, b.index(lanes),
           [&](Index at) { emitVectorBody(b, nest, {lanes, at}); });
    Value left = n - whole;
    sliceAxis(cloneAsScalar(), 0, whole, left);
  }

  /// Emits a row of fewer than 2 * `width` elements, in the widest vectors that fit in it.
  void emitNarrow(int64_t width, int64_t fewestLanes) {
    if (width < fewestLanes) {
      cloneAsScalar();
      return;
    }
    b.when(n >= width, [&] { emitRepeating(width); }, [&] { emitNarrow(width / 2, fewestLanes); });
  }

  /// Emits a row whose last vector overlaps the one before. The row has at least `width` elements,
  /// and fewer than twice that unless `width` is the full number of lanes.
  void emitRepeating(int64_t width) {
    Index last = n - width;
    bool loops = width == lanes && nest.getLongestRow().value_or(UINT64_MAX) > 2 * *nest.getLanes();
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
  NestOp cloneAsScalar() {
    auto clone = cast<NestOp>(b.clone(*nest));
    clone.removeLanesAttr();
    clone.removeLongestRowAttr();
    return clone;
  }

  WriteOp findStreamingWrite() {
    for (WriteOp write : nest.getBody()->getOps<WriteOp>())
      if (write.getStreaming() && !write.getMask() && nest.getNumCursors() &&
          write.getOffset() == nest.getBody()->getArgument(0) &&
          !isDefinedIn(nest, write.getBase()) &&
          LaneAnalysis(nest).elementStep(write.getOffset(), write.getParts().getTypes()) == 1)
        return write;
    return {};
  }

  /// Emits the number of elements before the first aligned store. Sets `aligned` to whether the
  /// stores after those are in fact aligned, which a short or a misaligned row's are not.
  Index emitHeadLength() {
    if (!streamed)
      return b.index(0);
    int64_t width = ElementAccess::of(streamed)->bytes();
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

  /// Whether to unroll by two. A fill or a move of half a cache line would otherwise spend half its
  /// time on the loop's overhead, and on prefetching each line twice.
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

/// Loads an index that the whole row shares once, before the row, unless the row may overwrite it.
static void hoistIndices(NestOp row) {
  LaneAnalysis lanes(row);
  SmallVector<ReadOp> indices;
  for (ReadOp read : llvm::make_early_inc_range(row.getBody()->getOps<ReadOp>())) {
    auto cursor = dyn_cast<BlockArgument>(read.getOffset());
    if (!isIndex(read.getResult(0)) || read.getMask() || isDefinedIn(row, read.getBase()) ||
        !cursor || cursor.getOwner() != row.getBody() || !lanes.isUniform(cursor) ||
        llvm::any_of(row.getBody()->getOps<WriteOp>(),
                     [&](WriteOp write) { return mayAlias(write.getBase(), read.getBase()); }))
      continue;
    IndexBuilder b(row);
    read.getOffsetMutable().set(row.getStarts()[cursor.getArgNumber()]);
    read.getMaskMutable().assign(b(row.getExtents()[0]) > 0);
    read->moveBefore(row);
    indices.push_back(read);
  }
  prefetchNextRow(row, indices);
}

/// Looks up the base pointers of lists' items once, before the row. A row stays within one item.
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

static NestOp peelToRow(NestOp nest) {
  peelOuterAxes(nest, nest.getRank() - 1);
  hoistPointers(nest);
  hoistIndices(nest);
  return nest;
}

/// Emits the nest twice: for rows of at least a vector, and for shorter ones. Each has its own
/// outer loops, which then carry only the values that it needs.
static void emitOverlapped(NestOp nest, int64_t fewestLanes) {
  IndexBuilder b(nest);
  auto lanes = static_cast<int64_t>(*nest.getLanes());
  auto inEachRow = [&](function_ref<void(NestOp)> emit) {
    NestOp row = peelToRow(cast<NestOp>(b.clone(*nest)));
    emit(row);
    row.erase();
  };
  b.when(
      b(nest.getExtents().back()) >= lanes,
      [&] { inEachRow([&](NestOp row) { RowEmitter(row).emitRepeating(lanes); }); },
      [&] { inEachRow([&](NestOp row) { RowEmitter(row).emitNarrow(lanes / 2, fewestLanes); }); });
}

static void emitElementwise(NestOp nest, const CpuTarget &target) {
  switch (chooseRowEnd(nest, target)) {
  case RowEnd::Masked:
    return RowEmitter(peelToRow(nest)).emitMasked();
  case RowEnd::Overlapped:
    return emitOverlapped(nest, shortestVectorRow(nest, target));
  case RowEnd::Scalar:
    return RowEmitter(peelToRow(nest)).emitWithScalarTail();
  }
}

/// If `explain` has asked for it, counts the iterations whose rows are too short for vectors.
static void probeShortRows(NestOp nest, const CpuTarget &target) {
  auto site = findTag<IntegerAttr>(nest.getLoc(), Tag::ShortRows);
  if (!site)
    return;
  IndexBuilder b(nest);
  Index isShort = b(nest.getExtents().back()) < shortestVectorRow(nest, target);
  emitProbe(b, isShort.select(countOf(b, nest.getExtents()), 0), {}, site.getInt());
}

static LogicalResult vectorize(NestOp nest, const CpuTarget &target) {
  LaneAnalysis analysis(nest);
  if (!analysis.canVectorize())
    return nest.emitError() << "a nest with lanes may hold only arithmetic, reads, and writes that "
                               "advance by a small constant";
  if (nest.getOrdered().back() && !findConflicts(nest, analysis).empty())
    return nest.emitError() << "an ordered row cannot have lanes if an iteration may touch what "
                               "another writes";
  probeShortRows(nest, target);
  // Where its guard is false, a scatter's row has no write, and is left with nothing to do.
  if (takeOf(nest))
    emitVectorFold(nest, target, peelToRow);
  else if (!nest.getBody()->getOps<WriteOp>().empty())
    emitElementwise(nest, target);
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
      if (nest.getLanes() && failed(vectorize(nest, *target)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
