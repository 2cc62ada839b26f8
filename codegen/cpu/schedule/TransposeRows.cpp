// A softmax of a transposed matrix into a row-major one can vectorize neither its inner loops
// nor its outer one: its reads are dense down the columns, and its writes along the rows. So a few
// rows at a time are transposed into a buffer, where every inner nest finds them dense.
//
//   nest [%planes, %rows, %columns] {        for each few %columns {
//     fold { nest [%n] { read %x } }    =>     if %buffered { call @tile_copy.4(%buffer, %x, ...) }
//     nest [%n] { read %x, write }             nest [1, 1, %few] {
//   }                                            fold { nest [%n] { read (%buffered ? %buffer : %x)
//
// The choice follows from steps and the row's length, and not from a thread's share, since a dense
// sum is grouped differently.
#include "codegen/cpu/schedule/TransposeRows.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/cpu/schedule/Variants.h"
#include "codegen/cpu/vector/Dependences.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

/// A tile stays in the first cache, unless it must be larger to use whole lines of the source.
constexpr int64_t tileBytes = 16 << 10, bufferBytes = 128 << 10;
/// A tile copy transposes 16 bytes of each column at a time, so a tile needs that many.
constexpr int64_t fewestBytes = 16;
/// A shorter row would not fill a vector.
constexpr int64_t shortestRow = 8;

namespace {

/// An inner nest's cursor.
struct Reader {
  NestOp nest;
  unsigned cursor;
};

/// All the uses of one cursor of the outer nest.
struct Row {
  unsigned cursor;
  Value base, length, step;
  SmallVector<Reader> readers;
};

} // namespace

static std::optional<Row> findRow(NestOp nest, BlockArgument cursor) {
  int64_t width = nest.getCursor(cursor.getArgNumber()).getWidth();
  Row row{cursor.getArgNumber(), {}, {}, {}, {}};
  auto agrees = [](Value &known, Value value) { return (known = known ? known : value) == value; };
  for (OpOperand &use : cursor.getUses()) {
    auto inner = dyn_cast<NestOp>(use.getOwner());
    if (!isRegular(inner, nest) || inner.getRank() != 1 || inner.hasPack() ||
        !inner.getVariants() || inner->getParentOfType<NestOp>() != nest)
      return std::nullopt;
    unsigned number = use.getOperandNumber() - 1;
    if (!agrees(row.length, inner.getExtents()[0]) || !agrees(row.step, inner.getSteps(number)[0]))
      return std::nullopt;
    for (Operation *user : inner.getBody()->getArgument(number).getUsers())
      if (auto read = dyn_cast<ReadOp>(user);
          !read || read.getMask() || !agrees(row.base, read.getBase()))
        return std::nullopt;
    row.readers.push_back({inner, number});
  }
  // The copy is made before the inner nests run, so it would miss their writes.
  if (!hasTileCopy(width) || !row.base || isDefinedIn(nest, row.base) ||
      llvm::any_of(collect<WriteOp>(nest),
                   [&](WriteOp write) { return mayAlias(write.getBase(), row.base); }))
    return std::nullopt;
  return row;
}

/// Returns whether the row is copied in this call, and leaves the nest in a loop over tiles if so.
static Value cutIntoTiles(NestOp nest, const Row &row, int64_t width) {
  IndexBuilder b(nest);
  Index length = b(row.length), isBuffered = b(nest.getSteps(row.cursor)[Columns]) == width;
  isBuffered = isBuffered & (b(row.step).abs() > width);
  isBuffered = isBuffered & (length >= shortestRow);
  isBuffered = isBuffered & (length <= bufferBytes / fewestBytes);
  Values sizes = b.chooseAll(
      isBuffered,
      [&] {
        Index bytes = (b.index(tileBytes).unsignedDiv(length) & -lineBytes).max(lineBytes);
        bytes = bytes.min(b.index(bufferBytes).unsignedDiv(length) & -fewestBytes);
        Value one = b.index(1);
        return Values{one, one, bytes.unsignedDiv(width)};
      },
      nest.getExtents());
  for (auto [axis, size] : llvm::enumerate(sizes))
    stripMine(nest, axis, size);
  return isBuffered;
}

static void copyToBuffer(NestOp nest, const Row &row,
                         function_ref<func::FuncOp(int64_t)> tileCopyFor) {
  int64_t width = nest.getCursor(row.cursor).getWidth();
  Value condition = cutIntoTiles(nest, row, width);
  IndexBuilder b(nest);
  Index isBuffered = b(condition), zero = b.index(0), rowBytes = b(row.length) * width;
  Index down = b(nest.getSteps(row.cursor)[Columns]), count = b(nest.getExtents()[Columns]);
  OpOperand &start = nest.getStartsMutable()[row.cursor];
  Value buffer = allocateWords(b, (bufferBytes + tileCopySlack) / wordBytes, lineBytes);
  b.when(isBuffered, [&] {
    TileCopy tile{{allocateWords(b, 1), zero, rowBytes, zero, {}, {}},
                  {allocateWords(b, 1), start.get(), down, zero, row.step, zero},
                  count,
                  row.length,
                  /*ahead=*/count * width,
                  /*skew=*/zero,
                  /*streams=*/zero};
    storeWord(b, tile.to.table, 0, buffer);
    storeWord(b, tile.from.table, 0, row.base);
    tag(callTileCopy(b, tileCopyFor(width), tile), Tag::Tensor,
        tensorOf(nest.getBody()->getArgument(row.cursor)));
  });
  start.set(isBuffered.select(zero, start.get()));
  nest.setStep(row.cursor, Columns, isBuffered.select(rowBytes, down));
  Value base = isBuffered.select(buffer, row.base),
        step = isBuffered.select(b.index(width), row.step);
  for (auto [inner, cursor] : row.readers) {
    inner.setStep(cursor, 0, step);
    for (Operation *read : inner.getBody()->getArgument(cursor).getUsers())
      cast<ReadOp>(read).getBaseMutable().set(base);
  }
}

void transposeRows(NestOp nest, function_ref<func::FuncOp(int64_t)> tileCopyFor) {
  if (nest.getRank() != BLOCK_RANK || nest.isOrdered() || nest.getLanes() ||
      nest.getBody()->getOps<NestOp>().empty() || nest.getBody()->getOps<FoldOp>().empty() ||
      !nest->getParentOfType<WalkOp>() || nest->getParentOfType<NestOp>())
    return;
  std::optional<Row> best;
  for (BlockArgument cursor : nest.getBody()->getArguments())
    if (std::optional<Row> row = findRow(nest, cursor);
        row && (!best || row->readers.size() > best->readers.size()))
      best = row;
  if (!best)
    return;
  remark(nest, "tiles",
         "the most read input, if it is transposed, is copied to a buffer a few rows at a time");
  copyToBuffer(nest, *best, tileCopyFor);
}

} // namespace opsmith
