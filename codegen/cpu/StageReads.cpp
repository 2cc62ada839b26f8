// Lets a nest's dense variant serve calls whose reads are not dense along the output's rows.
//
//   nest [%planes, %rows, %columns] {        for each plane, and each tile of its rows and columns {
//     %v = read %x[%at]                =>      if %staged { call @stage.4(%buffer, %x, ...) }
//   }                                          nest [1, %tile_rows, %tile_columns] {
//                                                %v = read (%staged ? %buffer : %x)[%at]
//
// The buffer stays in the first-level cache, so the extra pass costs little beside the memory's
// time, and the body is compiled once whatever its layout. A call that stages nothing has one tile.
//
// If all cursors then cross the rows of a tile as one, the tile runs as a single row. That is what
// turns three interleaved items, or a colour that is broadcast over pixels, into whole vectors.
//
// A guarded read may lie outside its tensor, and is left to `opsmith-tile`.
#include "codegen/common/Memory.h"
#include "codegen/cpu/LaneAnalysis.h"
#include "codegen/cpu/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Stager.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_STAGEREADS
#include "codegen/cpu/Passes.h.inc"

static int64_t knob(const char *name, int64_t otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
/// Half of the smallest first-level cache.
#define bufferBytes knob("K_BUF", 16 << 10)
/// How much of a transposed read's own row is taken at once.
#define burstBytes knob("K_BURST", 128)
/// Rows shorter than this spend more time on their ends than on their vectors.
constexpr int64_t shortRowBytes = 128;
/// A smaller block is done by scalar code before a stager has begun.
constexpr int64_t fewestElements = 256;
constexpr size_t mostReads = 4;

namespace {

enum : uint8_t { Planes, Rows, Columns };

struct StagedRead {
  ReadOp op;
  unsigned cursor;
  int64_t width;
  BlockArgument entry; ///< The cursor that walks its table, if it has one.
  Value isStaged = {}, repeats = {};
};

class Staging {
public:
  Staging(NestOp nest, SmallVector<StagedRead> reads) : nest(nest), b(nest), reads(std::move(reads)) {}
  void run(function_ref<func::FuncOp(int64_t width)> stagerFor);

private:
  Index decide();
  void formTiles(Index stagesAny);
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
  Value isFirstOfRows;
};

} // namespace

void Staging::run(function_ref<func::FuncOp(int64_t)> stagerFor) {
  Index stagesAny = decide();
  formTiles(stagesAny);
  for (StagedRead &read : reads)
    stage(read, stagerFor(read.width));
  restEntries();
  fuseRows(stagesAny);
}

Index Staging::decide() {
  int64_t width = nest.getCursor(0).getWidth();
  Index rowBytes = extent(Columns) * width, lacksVariant = b.boolean(true), any = b.boolean(false);
  for (auto variant : nest.getVariants()->getAsRange<DenseI64ArrayAttr>())
    lacksVariant = lacksVariant & !matchesVariant(b, nest, variant);
  Index isWorthIt = extent(Rows) * extent(Columns) >= fewestElements;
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
  int64_t widest = llvm::max_element(reads, [](auto &a, auto &b) { return a.width < b.width; })->width;
  SmallVector<Value> sizes = b.chooseAll(stagesAny, [&] {
    Index elements = b.index(bufferBytes / widest);
    Index widestTile = elements.unsignedDiv(extent(Rows).min(burstBytes / widest)) & -64;
    Index columns = extent(Columns).min(widestTile.max(1));
    Value rows = elements.unsignedDiv(columns);
    return SmallVector<Value>{b.index(1), rows, columns};
  }, nest.getExtents());
  stripMine(nest, Planes, sizes[Planes]);
  if (knob("K_ORDER", 0)) {
  stripMine(nest, Rows, sizes[Rows]);
  Value row = nest->getParentOfType<scf::ForOp>().getInductionVar();
  stripMine(nest, Columns, sizes[Columns]);
  b.setInsertionPoint(nest);
  isFirstOfRows = b(row) == 0;
  return;
  }
  stripMine(nest, Columns, sizes[Columns]);
  stripMine(nest, Rows, sizes[Rows]);
  b.setInsertionPoint(nest);
  isFirstOfRows = b(nest->getParentOfType<scf::ForOp>().getInductionVar()) == 0;
}

void Staging::stage(StagedRead &read, func::FuncOp stager) {
  Value buffer = allocateWords(b, (bufferBytes + stagerSlack) / 8, /*alignment=*/64);
  OpOperand &start = nest.getStartsMutable()[read.cursor];
  Index isStaged = b(read.isStaged), isStale = !b(read.repeats);
  b.when(isStaged & (isStale | isFirstOfRows), [&] {
    Value table;
    if (read.entry) {
      table = addBytes(b, read.op.getBase().getDefiningOp<ItemOp>().getTable(), nest.getStarts()[read.entry.getArgNumber()]);
    } else {
      table = allocateWords(b, 1);
      storeWord(b, table, 0, read.op.getBase());
    }
    StagerArguments arguments{buffer, table, start.get(), extent(Rows), extent(Columns), step(read.cursor, Rows),
                              step(read.cursor, Columns), jump(read, Rows), jump(read, Columns)};
    func::CallOp::create(b, stager, arguments.list());
  });
  start.set(isStaged.select(b.index(0), start.get()));
  nest.setStep(read.cursor, Rows, isStaged.select(extent(Columns) * read.width, step(read.cursor, Rows)));
  nest.setStep(read.cursor, Columns, isStaged.select(b.index(read.width), step(read.cursor, Columns)));
  IndexBuilder at(read.entry ? read.op.getOperation() : nest.getOperation());
  read.op.getBaseMutable().set(at(read.isStaged).select(buffer, read.op.getBase()));
}

/// A cursor that walks tables need not move, if all that it leads to is staged.
void Staging::restEntries() {
  for (BlockArgument entry : nest.getBody()->getArguments()) {
    auto served = llvm::filter_to_vector(reads, [&](const StagedRead &read) { return read.entry == entry; });
    size_t users = llvm::count_if(*nest.getBody(), [&](Operation &op) {
      return llvm::any_of(op.getOperands(), [&](Value operand) { return entryCursorOf(operand) == entry; });
    });
    if (served.empty() || served.size() != users)
      continue;
    Index rests = b.boolean(true);
    for (const StagedRead &read : served)
      rests = rests & read.isStaged;
    for (unsigned axis : {Rows, Columns})
      nest.setStep(entry.getArgNumber(), axis, rests.select(b.index(0), step(entry.getArgNumber(), axis)));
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
        llvm::any_of(nest.getVariants()->getAsRange<DenseI64ArrayAttr>(), [&](DenseI64ArrayAttr variant) { return variant[number] == width; }))
      reads.push_back({read, number, width, entry});
  }
  return reads;
}

static bool fillsItsOutput(NestOp nest) {
  return nest.getRank() == BLOCK_RANK && nest.getVariants() && !nest.isOrdered() && isa<WalkOp>(nest->getParentOp()) &&
         !nest->getParentOfType<NestOp>() && nest.getNumCursors() && nest.getCursor(0).getWidth() &&
         llvm::none_of(nest.getBody()->getOps<WriteOp>(), [](WriteOp write) { return write.getMask(); });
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
        stager->setAttr("llvm.linkage", LLVM::LinkageAttr::get(&getContext(), LLVM::Linkage::Internal));
      }
      return stager;
    };
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (auto reads = fillsItsOutput(nest) ? findReads(nest) : SmallVector<StagedRead>(); !reads.empty())
        Staging(nest, reads).run(stagerFor);
  }
};

} // namespace
} // namespace opsmith
