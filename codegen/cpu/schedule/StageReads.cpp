// Lets a nest's dense variant serve calls whose reads are not dense along the output's rows.
//
//   nest [%planes, %rows, %columns] {        for each tile of each plane {
//     %v = read %x[%at]                =>      if %staged { call @stage.4(%buffer, %x, ...) }
//   }                                          nest [1, %tile_rows, %tile_columns] {
//                                                %v = read (%staged ? %buffer : %x)[%at]
//
// The buffer stays in the cache, so the extra pass costs little beside the memory's
// time, and the body is compiled once whatever its layout. A call that stages nothing has one tile.
//
// If all cursors then cross the rows of a tile as one, the tile runs as a single row. That is what
// turns three interleaved items, or a colour that is broadcast over pixels, into whole vectors.
//
// A body that only moves its read has nothing left to do, so the stager writes the output itself,
// unless that is to be streamed and it cannot. `opsmith-stream-stores` adds the fence for both.
//
// A guarded read may lie outside its tensor, and is left to `opsmith-tile`. A nest that holds
// other nests is left to StageRows.cpp.
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/schedule/StageRows.h"
#include "codegen/cpu/schedule/Stager.h"
#include "codegen/cpu/schedule/StreamStores.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_STAGEREADS
#include "codegen/cpu/Passes.h.inc"

/// For all of a nest's reads. On Zen 3, large transposes take a fifth longer with half of this, and
/// half as long again with twice as much.
constexpr int64_t allBufferBytes = 32 << 10;
/// A tile takes one cache line of each transposed column, so that the rows it writes are long.
constexpr int64_t burstBytes = 64;
/// Rows shorter than this spend more time on their ends than on their vectors.
constexpr int64_t shortRowBytes = 128;
/// A smaller block is done by scalar code before a stager has begun, and so is a smaller plane.
constexpr int64_t fewestElements = 256, fewestInPlane = 48;
/// Two tiles' worth of whole columns this long stay in the second cache.
constexpr int64_t shortColumnBytes = 512;
constexpr size_t mostReads = 4;

namespace {

struct StagedRead {
  ReadOp op;
  unsigned cursor;
  int64_t width;
  BlockArgument entry; ///< The cursor that walks its table, if it has one.
  Value isStaged = {}, repeats = {};
};

class Staging {
public:
  Staging(NestOp nest, SmallVector<StagedRead> reads, const CpuTarget &target)
      : nest(nest), b(nest), reads(std::move(reads)), target(target) {}
  void run(function_ref<func::FuncOp(int64_t width)> stagerFor);

private:
  Index decide();
  void formTiles(Index stagesAny);
  TileSide sideOf(Value base, unsigned cursor);
  void aimAtNextTile(TileCopy &tile);
  void stage(StagedRead &read, func::FuncOp stager);
  void restEntries();
  void fuseRows(Index stagesAny);
  Index step(unsigned cursor, unsigned axis) { return b(nest.getSteps(cursor)[axis]); }
  Index jump(const StagedRead &read, unsigned axis) {
    return read.entry ? step(read.entry.getArgNumber(), axis) : b.index(0);
  }
  Index extent(unsigned axis) { return b(nest.getExtents()[axis]); }

  NestOp nest;
  IndexBuilder b;
  SmallVector<StagedRead> reads;
  const CpuTarget &target;
  int64_t bufferBytes = allBufferBytes / static_cast<int64_t>(llvm::PowerOf2Ceil(reads.size()));
  Value isLarge, allRows, firstRow, isLastOfRows;
};

} // namespace

void Staging::run(function_ref<func::FuncOp(int64_t)> stagerFor) {
  auto walk = cast<WalkOp>(nest->getParentOp());
  Index stagesAny = decide(), width = b.index(nest.getCursor(0).getWidth());
  isLarge = b.choose(stagesAny, [&] { return askToStream(b, walk, width) != 0; }, b.boolean(false));
  formTiles(stagesAny);
  for (StagedRead &read : reads)
    stage(read, stagerFor(read.width));
  restEntries();
  fuseRows(stagesAny);
}

Index Staging::decide() {
  int64_t width = nest.getCursor(0).getWidth();
  Index rowBytes = extent(Columns) * width, any = b.boolean(false);
  Index lacksVariant = !matchesAnyVariant(b, nest);
  Index inPlane = extent(Rows) * extent(Columns);
  Index isWorthIt = inPlane >= fewestInPlane;
  isWorthIt = isWorthIt & (inPlane * extent(Planes) >= fewestElements);
  isWorthIt = isWorthIt & (step(0, Columns) == width);
  Index isShort = rowBytes < shortRowBytes;
  isShort = isShort & (step(0, Rows) == rowBytes);

  for (StagedRead &read : reads) {
    Index down = step(read.cursor, Rows), across = step(read.cursor, Columns);
    Index staysInItem = jump(read, Rows) == 0, rowIsInItem = jump(read, Columns) == 0;
    Index repeats = staysInItem & (down == 0), isTurned = staysInItem & (down == read.width);
    Index isSpaced = b.boolean(false), isDense = across == 0;
    isDense = rowIsInItem & (isDense | (across == read.width));
    for (int64_t count = 2; count <= widestShuffle; ++count)
      isSpaced = isSpaced | (across == count * read.width);
    Index helpsShort = isShort & (isTurned | repeats), helpsLong = isSpaced & rowIsInItem;
    helpsLong = lacksVariant & (helpsLong | (isTurned & !isDense));
    read.isStaged = isWorthIt & (helpsShort | helpsLong);
    read.repeats = repeats;
    any = any | read.isStaged;
  }
  return any;
}

/// A tile that has few rows or few columns takes more of the other.
void Staging::formTiles(Index stagesAny) {
  int64_t widest =
      llvm::max_element(reads, [](auto &a, auto &b) { return a.width < b.width; })->width;
  SmallVector<Value> sizes = b.chooseAll(
      stagesAny,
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

TileSide Staging::sideOf(Value base, unsigned cursor) {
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

/// The hardware's prefetcher follows only a few of a tile's columns. What fits in the cache is
/// slowed by asking for it. If whole columns are short and adjoin, each tile asks for its share of
/// the next ones in the order of their addresses, which memory serves much faster.
void Staging::aimAtNextTile(TileCopy &tile) {
  Index down = b(tile.from.rowStep), across = b(tile.from.columnStep);
  Index above = down * firstRow, own = down * extent(Rows);
  Index toNextColumns = extent(Columns) * across - above, isInItem = b(tile.from.columnJump) == 0;
  Index adjoin = isInItem & (down * allRows == across);
  adjoin = adjoin & (across <= shortColumnBytes);
  Index ahead = (isInItem & isLastOfRows).select(toNextColumns, own);
  tile.ahead = b(isLarge).select(adjoin.select(toNextColumns + above * extent(Columns), ahead), 0);
  tile.skew = adjoin.select(own - across, 0);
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

void Staging::stage(StagedRead &read, func::FuncOp stager) {
  Value buffer = allocateWords(b, (bufferBytes + stagerSlack) / wordBytes, lineBytes);
  Index isStaged = b(read.isStaged), isStale = !b(read.repeats);
  TileCopy tile{{}, sideOf(read.op.getBase(), read.cursor), extent(Rows), extent(Columns), {}, {},
                {}};
  auto call = [&](Value streams) {
    tile.streams = streams;
    aimAtNextTile(tile);
    callStager(b, stager, tile);
  };
  if (WriteOp write = findMove(nest, read.op)) {
    tile.to = sideOf(write.getBase(), 0);
    Index isDirect = b.choose(
        isStaged & isStale,
        [&] {
          Index isExact = isStagedExactly(b, tile, read.width, target);
          return b(isLarge).select(canStream(b, tile, read.width), isExact);
        },
        b.boolean(false));
    b.when(isDirect, [&] { call(b(isLarge).select(b.index(1), 0)); }, [&] { moveHere(b, nest); });
    b.setInsertionPoint(nest);
  }
  b.when(isStaged & (isStale | (b(firstRow) == 0)), [&] {
    tile.to = {allocateWords(b, 1), b.index(0), extent(Columns) * read.width, b.index(0), {}, {}};
    storeWord(b, tile.to.table, 0, buffer);
    call(b.index(0));
  });
  OpOperand &start = nest.getStartsMutable()[read.cursor];
  start.set(isStaged.select(b.index(0), start.get()));
  nest.setStep(read.cursor, Rows,
               isStaged.select(extent(Columns) * read.width, step(read.cursor, Rows)));
  nest.setStep(read.cursor, Columns,
               isStaged.select(b.index(read.width), step(read.cursor, Columns)));
  IndexBuilder at(read.entry ? read.op.getOperation() : nest.getOperation());
  read.op.getBaseMutable().set(at(read.isStaged).select(buffer, read.op.getBase()));
}

/// A cursor that walks tables need not move, if all that it leads to is staged.
void Staging::restEntries() {
  for (BlockArgument entry : nest.getBody()->getArguments()) {
    auto served =
        llvm::filter_to_vector(reads, [&](const StagedRead &read) { return read.entry == entry; });
    size_t users = llvm::count_if(*nest.getBody(), [&](Operation &op) {
      return llvm::any_of(op.getOperands(),
                          [&](Value operand) { return entryCursorOf(operand) == entry; });
    });
    if (served.empty() || served.size() != users)
      continue;
    Index rests = b.boolean(true);
    for (const StagedRead &read : served)
      rests = rests & read.isStaged;
    for (unsigned axis : {Rows, Columns})
      nest.setStep(entry.getArgNumber(), axis,
                   rests.select(b.index(0), step(entry.getArgNumber(), axis)));
  }
}

void Staging::fuseRows(Index stagesAny) {
  Index fuses = stagesAny, rows = extent(Rows), columns = extent(Columns);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    fuses = fuses & (step(cursor, Columns) * columns == step(cursor, Rows));
  nest.getExtentsMutable()[Rows].set(fuses.select(b.index(1), rows));
  nest.getExtentsMutable()[Columns].set(fuses.select(rows * columns, columns));
}

/// The reads that have a cursor to themselves, which some variant takes to be dense.
static SmallVector<StagedRead> findReads(NestOp nest) {
  SmallVector<StagedRead> reads;
  for (ReadOp read : nest.getBody()->getOps<ReadOp>()) {
    auto cursor = dyn_cast<BlockArgument>(read.getOffset());
    BlockArgument entry = entryCursorOf(read.getBase());
    if (read.getMask() || !cursor || cursor.getOwner() != nest.getBody() || !cursor.hasOneUse() ||
        (isDefinedIn(nest, read.getBase()) && (!entry || entry.getOwner() != nest.getBody())))
      continue;
    unsigned number = cursor.getArgNumber();
    int64_t width = byteWidth(read.getType(0)) * read.getNumResults();
    if (number && reads.size() < mostReads &&
        llvm::any_of(nest.getVariants()->getAsRange<DenseI64ArrayAttr>(),
                     [&](DenseI64ArrayAttr variant) { return variant[number] == width; }))
      reads.push_back({read, number, width, entry});
  }
  return reads;
}

static bool fillsItsOutput(NestOp nest) {
  return nest.getRank() == BLOCK_RANK && nest.getVariants() && !nest.isOrdered() &&
         isa<WalkOp>(nest->getParentOp()) && !nest->getParentOfType<NestOp>() &&
         nest.getNumCursors() && nest.getCursor(0).getWidth() &&
         llvm::none_of(nest.getBody()->getOps<WriteOp>(),
                       [](WriteOp write) { return write.getMask(); });
}

namespace {

struct StageReadsPass : impl::StageReadsBase<StageReadsPass> {
  using StageReadsBase::StageReadsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    DenseMap<int64_t, func::FuncOp> stagers;
    auto stagerFor = [&](int64_t width) {
      func::FuncOp &stager = stagers[width];
      if (stager)
        return stager;
      stager = declareStager(getOperation().getLoc(), width);
      SymbolTable(getOperation()).insert(stager);
      if (!imports) {
        defineStager(stager, width, *target);
        makeInternal(stager);
      }
      return stager;
    };
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (auto reads = fillsItsOutput(nest) ? findReads(nest) : SmallVector<StagedRead>();
          !reads.empty()) {
        remark(nest, "tiles",
               "a read that is transposed or spaced is shuffled into a buffer, "
               "so that the dense variant can run");
        Staging(nest, reads, *target).run(stagerFor);
      } else {
        stageRows(nest, stagerFor);
      }
  }
};

} // namespace
} // namespace opsmith
