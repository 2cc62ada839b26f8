// Lets a nest's dense variant serve calls whose reads are not dense along the output's rows.
//
//   nest [%planes, %rows, %columns] {        for each tile of each plane {
//     %v = read %x[%at]                =>      if %buffered { call @tile_copy.4(%buffer, %x, ...) }
//   }                                          nest [1, %tile_rows, %tile_columns] {
//                                                %v = read (%buffered ? %buffer : %x)[%at]
//
// The buffer stays in the cache, so the extra pass costs little beside the memory's
// time, and the body is compiled once whatever its layout. A call that copies nothing has one tile.
//
// If all cursors then cross the rows of a tile as one, the tile runs as a single row. That is what
// makes whole vectors of three interleaved items, or a colour that is broadcast over pixels.
//
// A body that only moves its read has nothing left to do, so the tile copy writes straight to
// the output. If that output is to be streamed, it does so only for tiles that it can stream.
// `opsmith-stream-stores` adds the fence in either case.
//
// A guarded read may lie outside its tensor, and is left to `opsmith-tile`. A nest that holds
// other nests is left to TransposeRows.cpp.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/schedule/StreamStores.h"
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/cpu/schedule/TransposeRows.h"
#include "codegen/cpu/schedule/Variants.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/nest/Variants.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_COPYTILES
#include "codegen/cpu/Passes.h.inc"

/// The buffers of all of a nest's reads together. On Zen 3, large transposes take a fifth longer
/// with half of this, and half as long again with twice as much.
constexpr int64_t allBufferBytes = 32 << 10;
/// A tile takes one cache line of each transposed column, so that the rows it writes are long.
constexpr int64_t burstBytes = 64;
/// Rows shorter than this spend more time on their ends than on their vectors.
constexpr int64_t shortRowBytes = 128;
/// A block or a plane with fewer elements is not copied: scalar code would finish it in the time
/// that a tile copy takes to start.
constexpr int64_t fewestElements = 256, fewestInPlane = 48;
/// Columns up to this long are prefetched whole: those of two tiles then fit in the L2 cache.
constexpr int64_t shortColumnBytes = 512;
constexpr size_t mostReads = 4;

namespace {

struct BufferedRead {
  ReadOp op;
  unsigned cursor;
  int64_t width;
  BlockArgument entry; ///< The cursor that walks its table, if it has one.
  Value isBuffered = {}, repeats = {};
};

class ReadBuffering {
public:
  ReadBuffering(NestOp nest, SmallVector<BufferedRead> reads, const CpuTarget &target)
      : nest(nest), b(nest), reads(std::move(reads)), target(target) {}
  void run(function_ref<func::FuncOp(int64_t width)> tileCopyFor);

private:
  Index decide();
  void formTiles(Index buffersAny);
  TileSide sideOf(Value base, unsigned cursor);
  void aimAtNextTile(TileCopy &tile);
  void copyToBuffer(BufferedRead &read, func::FuncOp function);
  void freezeTableCursors();
  void fuseRows(Index buffersAny);
  Index step(unsigned cursor, unsigned axis) { return b(nest.getSteps(cursor)[axis]); }
  Index jump(const BufferedRead &read, unsigned axis) {
    return read.entry ? step(read.entry.getArgNumber(), axis) : b.index(0);
  }
  Index extent(unsigned axis) { return b(nest.getExtents()[axis]); }

  NestOp nest;
  IndexBuilder b;
  SmallVector<BufferedRead> reads;
  const CpuTarget &target;
  int64_t bufferBytes = allBufferBytes / static_cast<int64_t>(llvm::PowerOf2Ceil(reads.size()));
  Value isLarge, allRows, firstRow, isLastOfRows;
};

} // namespace

void ReadBuffering::run(function_ref<func::FuncOp(int64_t)> tileCopyFor) {
  auto walk = cast<WalkOp>(nest->getParentOp());
  Index buffersAny = decide(), width = b.index(nest.getCursor(0).getWidth());
  auto isToScratch = [](WriteOp write) { return write.getBase().getDefiningOp<ThreadScratchOp>(); };
  bool staysCached =
      nest.getRole() == NestRole::Tile || llvm::any_of(collect<WriteOp>(nest), isToScratch);
  isLarge = staysCached ? Value(b.boolean(false))
                        : b.choose(
                              buffersAny, [&] { return askToStream(b, walk, width) != 0; },
                              b.boolean(false));
  formTiles(buffersAny);
  for (BufferedRead &read : reads)
    copyToBuffer(read, tileCopyFor(read.width));
  freezeTableCursors();
  fuseRows(buffersAny);
}

/// Emits, for each read, whether this call copies it to a buffer. Returns whether any is copied.
Index ReadBuffering::decide() {
  int64_t width = nest.getCursor(0).getWidth();
  Index rowBytes = extent(Columns) * width, any = b.boolean(false);
  Index lacksVariant = !matchesAnyVariant(b, nest);
  Index inPlane = extent(Rows) * extent(Columns);
  Index isWorthIt = inPlane >= fewestInPlane;
  isWorthIt = isWorthIt & (inPlane * extent(Planes) >= fewestElements);
  isWorthIt = isWorthIt & (step(0, Columns) == width);
  Index isShort = rowBytes < shortRowBytes;
  isShort = isShort & (step(0, Rows) == rowBytes);

  for (BufferedRead &read : reads) {
    Index down = step(read.cursor, Rows), sideways = step(read.cursor, Columns);
    Index staysInItem = jump(read, Rows) == 0, rowIsInItem = jump(read, Columns) == 0;
    Index repeats = staysInItem & (down == 0), isTransposed = staysInItem & (down == read.width);
    Index isSpaced = b.boolean(false), isDense = sideways == 0;
    isDense = rowIsInItem & (isDense | (sideways == read.width));
    for (int64_t count = 2; count <= widestShuffle; ++count)
      isSpaced = isSpaced | (sideways == count * read.width);
    Index helpsShort = isShort & (isTransposed | repeats), helpsLong = isSpaced & rowIsInItem;
    helpsLong = lacksVariant & (helpsLong | (isTransposed & !isDense));
    read.isBuffered = isWorthIt & (helpsShort | helpsLong);
    read.repeats = repeats;
    any = any | read.isBuffered;
  }
  return any;
}

/// Puts the nest in loops over tiles that fit the buffer. A tile with few rows takes more columns,
/// and the reverse.
void ReadBuffering::formTiles(Index buffersAny) {
  int64_t widest =
      llvm::max_element(reads, [](auto &a, auto &b) { return a.width < b.width; })->width;
  SmallVector<Value> sizes = b.chooseAll(
      buffersAny,
      [&] {
        Index elements = b.index(bufferBytes / widest);
        Index widestTile = elements.unsignedDiv(extent(Rows).min(burstBytes / widest));
        Index columns = extent(Columns).min(widestTile & -burstBytes);
        Value rows = elements.unsignedDiv(columns);
        return SmallVector<Value>{b.index(1), rows, columns};
      },
      nest.getExtents());
  stripMine(nest, Planes, sizes[Planes]);
  allRows = extent(Rows);
  stripMine(nest, Columns, sizes[Columns]);
  stripMine(nest, Rows, sizes[Rows]);
  b.setInsertionPoint(nest);
  firstRow = nest->getParentOfType<scf::ForOp>().getInductionVar();
  isLastOfRows = extent(Rows) + firstRow == allRows;
}

TileSide ReadBuffering::sideOf(Value base, unsigned cursor) {
  TileSide side{{},         nest.getStarts()[cursor], step(cursor, Rows),
                b.index(0), step(cursor, Columns),    b.index(0)};
  if (!isDefinedIn(nest, base)) {
    storeWord(b, side.table = allocateWords(b, 1), 0, base);
    return side;
  }
  unsigned entry = entryCursorOf(base).getArgNumber();
  side.table = addBytes(b, base.getDefiningOp<ItemOp>().getTable(), nest.getStarts()[entry]);
  side.rowJump = step(entry, Rows);
  side.columnJump = step(entry, Columns);
  return side;
}

/// Tells a tile copy what to prefetch, since the hardware follows only a few of a tile's columns.
/// A call that fits in the cache prefetches nothing, as that would only slow it. If whole columns
/// are short and adjoin, each tile prefetches its share of the next columns in the order of their
/// addresses, which memory serves much faster.
void ReadBuffering::aimAtNextTile(TileCopy &tile) {
  Index down = b(tile.from.rowStep), sideways = b(tile.from.columnStep);
  Index above = down * firstRow, own = down * extent(Rows);
  Index toNextColumns = extent(Columns) * sideways - above, isInItem = b(tile.from.columnJump) == 0;
  Index adjoin = isInItem & (down * allRows == sideways);
  adjoin = adjoin & (sideways <= shortColumnBytes);
  Index ahead = (isInItem & isLastOfRows).select(toNextColumns, own);
  // A contraction's tile is small, but the matrix that it is cut from is not.
  Index isCold = b(isLarge) | b.boolean(nest.getRole() == NestRole::Tile);
  tile.ahead = isCold.select(adjoin.select(toNextColumns + above * extent(Columns), ahead), 0);
  tile.skew = adjoin.select(own - sideways, 0);
}

/// The write, if the body does nothing but store what the read loads.
static WriteOp findMove(NestOp nest, ReadOp read) {
  auto writes = nest.getBody()->getOps<WriteOp>();
  WriteOp write = llvm::hasSingleElement(writes) ? *writes.begin() : WriteOp();
  return write && llvm::equal(write.getParts(), read.getParts()) &&
                 write.getOffset() == nest.getBody()->getArgument(0) &&
                 (!isDefinedIn(nest, write.getBase()) || entryCursorOf(write.getBase()))
             ? write
             : WriteOp();
}

void ReadBuffering::copyToBuffer(BufferedRead &read, func::FuncOp function) {
  Value buffer = allocateWords(b, (bufferBytes + tileCopySlack) / wordBytes, lineBytes);
  Index isBuffered = b(read.isBuffered), isStale = !b(read.repeats);
  TileCopy tile{{}, sideOf(read.op.getBase(), read.cursor), extent(Rows), extent(Columns), {}, {},
                {}};
  auto call = [&](Value streams) {
    tile.streams = streams;
    aimAtNextTile(tile);
    tag(callTileCopy(b, function, tile), Tag::Tensor,
        tensorOf(nest.getBody()->getArgument(read.cursor)));
  };
  if (WriteOp write = findMove(nest, read.op)) {
    tile.to = sideOf(write.getBase(), 0);
    Index isDirect = b.choose(
        isBuffered & isStale,
        [&] {
          Index isExact = isCopiedExactly(b, tile, read.width, target);
          return b(isLarge).select(canStream(b, tile, read.width), isExact);
        },
        b.boolean(false));
    b.when(isDirect, [&] { call(b(isLarge).select(b.index(1), 0)); }, [&] { moveHere(b, nest); });
    b.setInsertionPoint(nest);
  }
  b.when(isBuffered & (isStale | (b(firstRow) == 0)), [&] {
    tile.to = {allocateWords(b, 1), b.index(0), extent(Columns) * read.width, b.index(0), {}, {}};
    storeWord(b, tile.to.table, 0, buffer);
    call(b.index(0));
  });
  OpOperand &start = nest.getStartsMutable()[read.cursor];
  start.set(isBuffered.select(b.index(0), start.get()));
  nest.setStep(read.cursor, Rows,
               isBuffered.select(extent(Columns) * read.width, step(read.cursor, Rows)));
  nest.setStep(read.cursor, Columns,
               isBuffered.select(b.index(read.width), step(read.cursor, Columns)));
  IndexBuilder at(read.entry ? read.op.getOperation() : nest.getOperation());
  read.op.getBaseMutable().set(at(read.isBuffered).select(buffer, read.op.getBase()));
}

/// Gives stride 0 to a cursor that walks a table of pointers, in the calls where every read through
/// that table comes from a buffer. The rows can then be fused.
void ReadBuffering::freezeTableCursors() {
  for (BlockArgument entry : nest.getBody()->getArguments()) {
    auto served = llvm::filter_to_vector(
        reads, [&](const BufferedRead &read) { return read.entry == entry; });
    size_t users = llvm::count_if(*nest.getBody(), [&](Operation &op) {
      return llvm::any_of(op.getOperands(),
                          [&](Value operand) { return entryCursorOf(operand) == entry; });
    });
    if (served.empty() || served.size() != users)
      continue;
    Index isUnused = b.boolean(true);
    for (const BufferedRead &read : served)
      isUnused = isUnused & read.isBuffered;
    for (unsigned axis : {Rows, Columns})
      nest.setStep(entry.getArgNumber(), axis,
                   isUnused.select(b.index(0), step(entry.getArgNumber(), axis)));
  }
}

/// Runs a tile as one row, if for every cursor each row continues where the one before ended.
void ReadBuffering::fuseRows(Index buffersAny) {
  Index fuses = buffersAny, rows = extent(Rows), columns = extent(Columns);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    fuses = fuses & (step(cursor, Columns) * columns == step(cursor, Rows));
  nest.getExtentsMutable()[Rows].set(fuses.select(b.index(1), rows));
  nest.getExtentsMutable()[Columns].set(fuses.select(rows * columns, columns));
}

/// The reads that have a cursor to themselves, which some variant takes to be dense.
static SmallVector<BufferedRead> findReads(NestOp nest) {
  SmallVector<BufferedRead> reads;
  for (ReadOp read : nest.getBody()->getOps<ReadOp>()) {
    auto cursor = dyn_cast<BlockArgument>(read.getOffset());
    BlockArgument entry = entryCursorOf(read.getBase());
    if (read.getMask() || !cursor || cursor.getOwner() != nest.getBody() || !cursor.hasOneUse() ||
        (isDefinedIn(nest, read.getBase()) && (!entry || entry.getOwner() != nest.getBody())))
      continue;
    unsigned number = cursor.getArgNumber();
    int64_t width = byteWidth(read.getType(0)) * read.getNumResults();
    if (number && reads.size() < mostReads && hasTileCopy(width) &&
        llvm::any_of(nest.getVariantList(),
                     [&](VariantAttr variant) { return variant.getSteps()[number] == width; }))
      reads.push_back({read, number, width, entry});
  }
  return reads;
}

static bool fillsItsOutput(NestOp nest) {
  return nest.getRank() == BLOCK_RANK && nest.getVariants() && !nest.isOrdered() &&
         isa<WalkOp>(nest->getParentOp()) && !nest->getParentOfType<NestOp>() &&
         nest.getNumCursors() && hasTileCopy(nest.getCursor(0).getWidth()) &&
         llvm::none_of(nest.getBody()->getOps<WriteOp>(),
                       [](WriteOp write) { return write.getMask(); });
}

namespace {

struct CopyTilesPass : impl::CopyTilesBase<CopyTilesPass> {
  using CopyTilesBase::CopyTilesBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    auto tileCopyFor = [&](int64_t width) {
      return findTileCopy(getOperation(), width, *target, imports);
    };
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (auto reads = fillsItsOutput(nest) ? findReads(nest) : SmallVector<BufferedRead>();
          !reads.empty()) {
        remark(nest, "tiles",
               "a read that is transposed or spaced is shuffled into a buffer, "
               "so that the dense variant can run");
        ReadBuffering(nest, reads, *target).run(tileCopyFor);
      } else {
        transposeRows(nest, tileCopyFor);
      }
  }
};

} // namespace
} // namespace opsmith
