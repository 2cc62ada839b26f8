// Keeps an output that outgrows the cache from passing through it.
//
// An ordinary store first reads its cache line from memory, which halves the speed of a large
// write. A non-temporal store does not, but is fast only for whole, aligned lines.
//
// A long row is nearly all whole lines, so the write is just marked as `streaming`, and the
// vectorizer aligns it. So is a short row that is exactly whole lines. Other short rows, such as
// im2col's, are not. But if they adjoin, the same nest can write a few of them to a buffer on the
// stack, from which whole lines are streamed. That pays only for an output far beyond the cache:
//
//   for each plane, and each chunk of rows:
//     if the chunk does not follow the last one, drain the buffer
//     nest [1, %rows, %columns] { write to %buffer }
//     stream the complete lines, and keep the incomplete one
//   drain the buffer
//
// Rows with gaps between them go through the buffer one at a time, if they hold enough whole lines.
// The long rows of a map in a `for` are marked too. Nests that read or mask their output are left
// alone.
#include "codegen/cpu/schedule/StreamStores.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_STREAMSTORES
#include "codegen/cpu/Passes.h.inc"

/// Small enough that filling one chunk overlaps with the stores of the last. On Zen 4, copies
/// through chunks of 1 to 2 KB reach 95% of direct streaming, and through 8 KB about 55%.
constexpr int64_t chunkBytes = 2048;
/// Shorter rows cost more to compute than to store, and the buffer only adds to that.
constexpr int64_t shortestBufferedRow = 2 * lineBytes;
/// Both ends of a row that does not adjoin the next take ordinary stores.
constexpr int64_t shortestLoneRow = 8 * lineBytes, rowsAhead = 2;
/// A row that ends within a line, or that guards cut into segments, has ordinary stores in lines
/// that are streamed. Each such line waits for memory.
constexpr int64_t shortestRaggedRow = 8 << 10;

namespace {

/// Holds the bytes for the addresses from `begin` to `end`, each at its own place in its line.
class LineBuffer {
public:
  explicit LineBuffer(IndexBuilder &builder)
      : b(builder), buffer(allocateWords(b, (chunkBytes + 2 * lineBytes) / 8, lineBytes)),
        state(allocateWords(b, 2)) {
    restart(b.index(0));
  }

  Value getBuffer() const { return buffer; }

  /// Returns where in the buffer to write what belongs at this address.
  Index open(Index address) {
    b.when(address != loadWord(b, state, End), [&] {
      drain();
      restart(address);
    });
    return address & (lineBytes - 1);
  }

  /// Takes in the bytes that were written there.
  void commit(Index bytes) {
    Index begin = loadWord(b, state, Begin), end = loadWord(b, state, End) + bytes;
    Index first = begin & -lineBytes, last = end & -lineBytes;
    storeWord(b, state, End, end);
    b.when(last != first, [&] {
      Index whole = (begin + (lineBytes - 1)) & -lineBytes;
      b.when(whole != begin, [&] { copyOut(begin, whole); });
      Value start = pointerTo(first);
      b.loop(whole - first, last - first, b.index(lineBytes), [&](Index at) {
        WriteOp::create(b, readLine(at), start, at, Value()).setNontemporal(true);
      });
      WriteOp::create(b, readLine(last - first), buffer, b.index(0), Value());
      storeWord(b, state, Begin, last);
    });
  }

  void drain() {
    Index begin = loadWord(b, state, Begin), end = loadWord(b, state, End);
    b.when(begin != end, [&] { copyOut(begin, end); });
  }

private:
  enum : uint8_t { Begin, End };

  void restart(Index address) {
    storeWord(b, state, Begin, address);
    storeWord(b, state, End, address);
  }

  Value pointerTo(Index address) {
    return LLVM::IntToPtrOp::create(b, b.pointerType(), Value(address.to(b.getI64Type())));
  }

  Value readLine(Value at) {
    Type line = VectorType::get(lineBytes / 8, b.getI64Type());
    return ReadOp::create(b, line, buffer, at, Value()).getResult(0);
  }

  /// Writes part of the buffer's first line with ordinary stores.
  void copyOut(Index begin, Index end) {
    Value to = pointerTo(begin);
    Value from = addBytes(b, buffer, begin & (lineBytes - 1));
    LLVM::MemcpyOp::create(b, to, from, (end - begin).to(b.getI64Type()), /*isVolatile=*/false);
  }

  IndexBuilder &b;
  Value buffer, state;
};

} // namespace

/// The nest's one write, if it fills its output and nothing in the nest reads that back.
static WriteOp findStreamableWrite(NestOp nest) {
  auto writes = nest.getBody()->getOps<WriteOp>();
  if (!nest.getRank() || !nest.isInnermost() || nest.isOrdered() || nest.getRole() ||
      !nest.getNumCursors() || !llvm::isPowerOf2_64(nest.getCursor(0).getWidth()) ||
      !llvm::hasSingleElement(writes))
    return {};
  // A large stencil waits for its arithmetic, and not for its stores.
  constexpr size_t manyReads = 16;
  if (collect<ReadOp>(nest).size() >= manyReads)
    return {};
  WriteOp write = *writes.begin();
  BlockArgument cursor = nest.getBody()->getArgument(0);
  bool fills = !write.getMask() && write.getOffset() == cursor && cursor.hasOneUse() &&
               (!isDefinedIn(nest, write.getBase()) || entryCursorOf(write.getBase()));
  // A thread's scratch is read again at once.
  return fills && !write.getBase().getDefiningOp<ThreadScratchOp>() ? write : WriteOp();
}

/// The base pointer of the nest's first iteration. One from a table is the same throughout a chunk.
static Value baseAtStart(IndexBuilder &b, NestOp nest, Value base) {
  if (!isDefinedIn(nest, base))
    return base;
  auto item = cast<ItemOp>(b.clone(*base.getDefiningOp()));
  item.getOffsetMutable().set(nest.getStarts()[entryCursorOf(base).getArgNumber()]);
  return item.getData();
}

// A walk that reads counts as a third larger, since its inputs share the cache. On Zen 3, a copy
// gains once its output fills three quarters.
Index askToStream(IndexBuilder &b, WalkOp walk, Index iterationBytes) {
  Index own = iterationBytes * walk.getPlan().getDefiningOp<PlanOp>().getElements();
  Value bytes = collect<ReadOp>(walk).empty() ? own : own + own.unsignedDiv(3);
  return b(b.runtime("streams", {b.frame(), bytes}, b.getI32Type()));
}

/// Whether rows of this size can be streamed without the buffer.
static Index streamsDirectly(IndexBuilder &b, NestOp nest, WriteOp write, Index rowBytes) {
  Index isCut = b.boolean(false);
  for (WithinOp guard : nest.getBody()->getOps<WithinOp>())
    if (auto cursor = dyn_cast<BlockArgument>(guard.getValue());
        cursor && cursor.getOwner() == nest.getBody())
      isCut = isCut | (b(nest.getSteps(cursor.getArgNumber()).back()) != 0);
  bool isTabled = isDefinedIn(nest, write.getBase());
  Index bits = rowBytes | nest.getStarts()[0];
  if (!isTabled)
    bits = rowBytes | (addressOf(b, write.getBase()) + nest.getStarts()[0]);
  for (Value step : nest.getSteps(0).drop_back())
    bits = bits | step;
  Index isEven = (bits & (lineBytes - 1)) == 0;
  isEven = isEven & !isCut;
  // The alignment of a list's item is not known here, so its rows must be long enough to align.
  return rowBytes > isEven.select(b.index(isTabled ? chunkBytes : 0), shortestRaggedRow);
}

/// Emits a fence after the walk. Non-temporal stores are not ordered with the ordinary ones that
/// end the parallel region.
static void endStreaming(IndexBuilder &b, WalkOp walk, Value large, function_ref<void()> drain) {
  b.setInsertionPointAfter(walk);
  b.when(large, [&] {
    drain();
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst, StringRef());
  });
}

static void streamInnerRows(WalkOp walk, NestOp nest, WriteOp write) {
  bool isReadBack = llvm::any_of(collect<ReadOp>(walk),
                                 [&](ReadOp read) { return read.getBase() == write.getBase(); });
  if (isReadBack || isDefinedIn(walk, write.getBase()) ||
      llvm::any_of(nest.getExtents(), [&](Value extent) { return isDefinedIn(walk, extent); }))
    return;
  IndexBuilder b(walk);
  int64_t width = nest.getCursor(0).getWidth();
  Index large = askToStream(b, walk, countOf(b, nest.getExtents()) * width) != 0;
  write.getStreamingMutable().assign(large & (b(nest.getExtents().back()) * width > chunkBytes));
  endStreaming(b, walk, large, [] {});
}

static void streamStores(WalkOp walk, NestOp nest, WriteOp write) {
  IndexBuilder b(walk);
  int64_t width = nest.getCursor(0).getWidth();
  Index answer = askToStream(b, walk, b.index(width)), large = answer != 0;
  LineBuffer lines(b);
  endStreaming(b, walk, large, [&] { lines.drain(); });

  b.setInsertionPoint(nest);
  Index rowBytes = b(nest.getExtents()[Columns]) * width;
  Index streams = large & (b(nest.getSteps(0)[Columns]) == width);
  Index isDirect = streamsDirectly(b, nest, write, rowBytes);
  write.getStreamingMutable().assign(streams & isDirect);
  Index adjoin = rowBytes == nest.getSteps(0)[Rows];
  Index isBuffered = streams & (answer == STREAMS_BUFFERED);
  isBuffered = isBuffered & !isDirect;
  isBuffered = isBuffered & (rowBytes <= chunkBytes);
  isBuffered =
      isBuffered & (rowBytes >= adjoin.select(b.index(shortestBufferedRow), shortestLoneRow));
  Value target = write.getBase();
  IndexBuilder at(isDefinedIn(nest, target) ? write.getOperation() : nest.getOperation());
  write.getBaseMutable().assign(at(isBuffered).select(lines.getBuffer(), target));
  Index chunkRows = b.choose(
      isBuffered, [&] { return adjoin.select(b.index(chunkBytes).unsignedDiv(rowBytes), 1); },
      nest.getExtents()[Rows]);
  stripMine(nest, Planes, isBuffered.select(b.index(1), nest.getExtents()[Planes]));
  stripMine(nest, Rows, chunkRows);

  b.setInsertionPoint(nest);
  Index start = b(nest.getStarts()[0]);
  nest.getStartsMutable()[0].set(b.choose(
      isBuffered, [&] { return lines.open(addressOf(b, baseAtStart(b, nest, target)) + start); },
      start));
  b.setInsertionPointAfter(nest);
  b.when(isBuffered, [&] {
    // Prefetches the partial lines at the ends of a later row. They take ordinary stores, and the
    // streaming stores behind those would wait for the cache misses.
    b.when(!adjoin, [&] {
      Index next = start + b(nest.getSteps(0)[Rows]) * rowsAhead;
      Value base = baseAtStart(b, nest, target);
      for (Index end : {next, next + rowBytes}) {
        Value address = addBytes(b, base, end);
        b.when((addressOf(b, address) & (lineBytes - 1)) != 0, [&] { prefetch(b, address); });
      }
    });
    lines.commit(rowBytes * nest.getExtents()[Rows]);
  });
}

namespace {

struct StreamStoresPass : impl::StreamStoresBase<StreamStoresPass> {
  void runOnOperation() override {
    for (WalkOp walk : collect<WalkOp>(getOperation())) {
      SmallVector<NestOp> nests = collect<NestOp>(walk);
      for (NestOp nest : nests) {
        WriteOp write = walk->getParentOfType<WalkOp>() ? WriteOp() : findStreamableWrite(nest);
        if (write && nests.size() == 1)
          remark(nest, "stores", "an output that outgrows the cache is written past it");
        if (write && nests.size() == 1 && nest.getRank() == BLOCK_RANK)
          streamStores(walk, nest, write);
        else if (write && nest.getVariants() && isa<NestOp>(nest->getParentOp()) &&
                 !collect<FoldOp>(walk).empty())
          streamInnerRows(walk, nest, write);
      }
    }
  }
};

} // namespace
} // namespace opsmith
