#include "codegen/gpu/Pieces.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace opsmith {

/// A grid with up to this many axes, such as a sliding window's over a batch of images, finds its
/// place without a loop.
constexpr int64_t usualGridAxes = 5;

Index readSlot(IndexBuilder &b, int64_t number) {
  return b(SlotOp::create(b, b.getIndexType(), number));
}

Index divide(IndexBuilder &b, Value dividend, int64_t slot) {
  return b(DivideOp::create(b, dividend, slot));
}

static Values locateInLoop(IndexBuilder &b, Value number, Table table, Values cursors,
                           int64_t first) {
  Type i64 = b.getI64Type(), index = b.getIndexType();
  Value rows = SlotAddressOp::create(b, b.pointerType(), table.slot + TABLE_ROWS);
  auto advance = [&](Index axis, Values moved) {
    auto word = [&](int64_t column) {
      Value at = (axis * (DIVISOR_WORDS + table.cursors) + column) * sizeof(int64_t);
      return b(ReadOp::create(b, i64, rows, at, Value()).getResult(0));
    };
    Index left = b(moved.pop_back_val()), wide = left.to(i64);
    Index sum = b(arith::MulUIExtendedOp::create(b, wide, word(DIVISOR_WIDE)).getHigh()) + wide;
    Index rest = (sum >> word(DIVISOR_SHIFT)).to(index);
    Index own = left - rest * word(DIVISOR_VALUE).to(index);
    for (int64_t column = DIVISOR_WORDS + first; Value &cursor : moved)
      cursor = own * word(column++).to(index) + cursor;
    moved.push_back(rest);
    return moved;
  };
  cursors.push_back(number);
  Value rank = readSlot(b, table.slot + TABLE_RANK);
  cursors = b.accumulate(b.index(table.usualAxes), rank, 1, cursors, advance);
  cursors.pop_back();
  return cursors;
}

// The first `usualAxes` rows of the table are unrolled. A kernel parameter at a constant offset can
// be an instruction's operand, while one at a computed offset needs a load. All threads take the
// same branches.
static SmallVector<Value> locateFrom(IndexBuilder &b, Value number, Table table, int64_t axis,
                                     SmallVector<Value> cursors, int64_t first) {
  if (axis == table.usualAxes)
    return locateInLoop(b, number, table, cursors, first);
  int64_t row = table.slot + table_row(table.cursors, axis), step = row + DIVISOR_WORDS + first;
  Value rest, index = number;
  if (axis + 1 < table.mostAxes) {
    rest = divide(b, number, row);
    index = b(number) - b(rest) * readSlot(b, row + DIVISOR_VALUE);
  }
  for (Value &cursor : cursors)
    cursor = b(cursor) + b(index) * readSlot(b, step++);
  if (!rest || cursors.empty())
    return cursors;
  return b.chooseAll(
      readSlot(b, table.slot + TABLE_RANK) > axis + 1,
      [&] { return locateFrom(b, rest, table, axis + 1, cursors, first); }, cursors);
}

SmallVector<Value> locate(IndexBuilder &b, Value number, Table table, ValueRange cursors,
                          int64_t first) {
  return locateFrom(b, number, table, 0, cursors, first);
}

Index threadInBlock(IndexBuilder &b) { return b(gpu::ThreadIdOp::create(b, gpu::Dimension::x)); }

void forEachPiece(IndexBuilder &b, GridOp grid, int64_t perBlock,
                  function_ref<void(const GridPiece &)> visit) {
  int64_t cursors = grid.getBody()->getNumArguments();
  auto readSlots = [&](int64_t first, int64_t count) {
    return llvm::map_to_vector(llvm::seq(first, first + count),
                               [&](int64_t slot) -> Value { return readSlot(b, slot); });
  };
  Index first = b(gpu::BlockIdOp::create(b, gpu::Dimension::x)) * perBlock;
  if (perBlock > 1)
    first = first + threadInBlock(b).unsignedDiv(BLOCK_THREADS / perBlock);
  Value stride = b(gpu::GridDimOp::create(b, gpu::Dimension::x)) * perBlock;
  b.loop(first, readSlot(b, GRID_PIECES), stride, [&](Index number) {
    GridPiece piece;
    Table table{grid_table(cursors), grid.getKernel().getAxes(), cursors + OWN_AXES, usualGridAxes};
    piece.cursors = locate(b, number, table, readSlots(GRID_STARTS, table.cursors));
    for (int64_t own = OWN_AXES; own-- > 0;) {
      piece.left[own] = piece.cursors.pop_back_val();
      piece.steps[own] = readSlots(grid_own_steps(cursors, own), cursors);
    }
    visit(piece);
  });
}

NestOp cloneAsLanes(IndexBuilder &b, GridOp grid, Value count, UnrollAttr unroll,
                    ArrayRef<Value> starts, ArrayRef<Value> steps) {
  auto nest = NestOp::create(b, count, /*ordered=*/false);
  nest.setUnrollAttr(unroll);
  IRMapping values;
  for (auto [cursor, start, step, width] :
       llvm::zip_equal(grid.getBody()->getArguments(), starts, steps,
                       grid.getKernel().getWidths().asArrayRef()))
    values.map(cursor, nest.addCursor(start, step, b.getAttr<CursorAttr>(width, Pace::Fixed, 0),
                                      cursor.getLoc()));
  OpBuilder inside = OpBuilder::atBlockBegin(nest.getBody());
  for (Operation &op : *grid.getBody())
    inside.clone(op, values);
  return nest;
}

} // namespace opsmith
