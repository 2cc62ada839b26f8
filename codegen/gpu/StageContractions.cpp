// Runs a contraction as products of tiles in shared memory.
//
//   nest [%m, %n] {                 nest [%m / 64, %n / 64] {team = 256} {
//     %s = fold { nest [%k] {         for each 16 steps of %k {
//       take (%x * %y) } }      =>      each thread computes four of %x and of %y, into shared
//       memory
//     write f(%s)                       each thread multiplies 4 rows by 4 columns, in registers }
//   }                                 each thread writes f of its 16 sums }
//
// A factor may be any expression, guards included. Rows, columns and depth are each counted flat,
// and divided among their axes by multiplication. Beyond an edge a thread reads the last row or
// column again, and drops the result.
//
// `multiplyStep` is the one place that knows how the shared tiles are multiplied, and `Sums` the
// one that knows which thread holds which sum. Tensor cores would replace those two.
//
// The nest itself remains for calls with too few rows or columns to fill a tile.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_STAGECONTRACTIONS
#include "codegen/gpu/Passes.h.inc"

/// A block's threads form a square of this side, which is also a step of the depth. Each has
/// `reach` rows and columns, which lie a side apart so that a warp's accesses coalesce.
constexpr int64_t side = 16, reach = 4, tileSide = side * reach;
static_assert(side * side == BLOCK_THREADS);
/// A sum starts again after this many terms.
constexpr int64_t blockTerms = 256;
constexpr int64_t fewestRows = 8;

namespace {

class ContractionEmitter {
public:
  explicit ContractionEmitter(const Contraction &found)
      : found(found), host(found.nest), b(host), type(found.getPartType()), width(byteWidth(type)),
        parts(std::ssize(found.left)), pitch(tileSide * width + WIDEST_ACCESS) {}
  void run();

private:
  /// By row, column and part.
  using Sums = Values;

  void emitKernel();
  void emitBlock(Index first);
  void stage(ValueRange factor, ArrayRef<Values> own, Value tile, Index depth, Value step,
             Value place);
  Sums multiplyStep(Sums sums, int64_t step);
  Values readLine(Value tile, int64_t part, int64_t step, Value place);
  Values readTotal(Index number);
  void emitResults();
  Values offsetsAt(int group, Index number);
  Slicer slicerAt(ValueRange first, ValueRange second);
  Index lineAt(int64_t part, Index step, Value place) {
    return (step + part * side) * pitch + b(place) * (reach * width);
  }

  const Contraction &found;
  IndexBuilder host, b;
  Type type;
  int64_t width, parts;
  int64_t pitch; ///< The padding puts the lines of a step in different banks from the next one's.
  std::array<Value, GROUPS> counts;
  Values lengths; ///< Of each axis.
  Values cursors;
  Value firstRow, firstColumn, y, x, leftTile, rightTile, totals;
  SmallVector<Values, reach> rows, columns;
};

} // namespace

void ContractionEmitter::run() {
  Index fits = host.boolean(true);
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH}) {
    counts[group] = countOf(host, found.extentsOf(group));
    fits = fits & (host(counts[group]) >= fewestRows);
    for (Value extent : found.extentsOf(group))
      if (!extent.getType().isIndex())
        fits = fits & (loadWord(host, extent, PACK_RANK) <= MOST_PACK_AXES);
  }
  host.when(fits, [&] { emitKernel(); }, [&] { moveHere(host, found.nest); });
}

void ContractionEmitter::emitKernel() {
  Values extents = found.extentsOf(GROUP_BATCH);
  size_t batchRank = extents.size();
  lengths = llvm::map_to_vector(found.extents,
                                [&](Value extent) -> Value { return countOf(host, extent); });
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH})
    host.runtime("reach", {host.frame(), counts[group], host(counts[group]) + blockTerms});
  for (int group : {GROUP_ROWS, GROUP_COLUMNS})
    extents.push_back((host(counts[group]) + (tileSide - 1)).unsignedDiv(tileSide));
  Values still =
      llvm::map_to_vector(extents, [&](Value extent) { return host.zero(extent.getType()); });
  Value zero = host.index(0), tileStep = host.index(tileSide);
  auto nest = NestOp::create(host, extents, SmallVector<bool>(extents.size()));
  nest.setTeam(BLOCK_THREADS);
  auto facts = host.getAttr<CursorAttr>(0, Pace::Fixed, 0);
  for (const Contraction::Cursor &cursor : found.cursors) {
    Values steps = still;
    for (auto [step, axis] : llvm::zip(steps, found.groups[GROUP_BATCH]))
      step = cursor.steps[axis] ? cursor.steps[axis] : step;
    cursors.push_back(nest.addCursor(cursor.start, steps, facts, cursor.value.getLoc()));
  }
  auto addCorner = [&](size_t axis, StringRef name) {
    Values steps = still;
    steps[axis] = tileStep;
    return nest.addCursor(zero, steps, facts, named(name, host.getLoc()));
  };
  Value top = addCorner(batchRank, "top"), left = addCorner(batchRank + 1, "left");

  b.setInsertionPointToStart(nest.getBody());
  y = threadInBlock(b).unsignedDiv(side);
  x = threadInBlock(b) & (side - 1);
  firstRow = b(top) + y;
  firstColumn = b(left) + x;
  leftTile = BufferOp::create(b, parts * side * pitch, /*shared=*/true);
  rightTile = BufferOp::create(b, parts * side * pitch, /*shared=*/true);
  totals = BufferOp::create(b, reach * reach * parts * width);
  for (int64_t i = 0; i < reach; ++i) {
    rows.push_back(offsetsAt(GROUP_ROWS, b(firstRow) + i * side));
    columns.push_back(offsetsAt(GROUP_COLUMNS, b(firstColumn) + i * side));
  }
  for (int64_t number = 0; number < reach * reach * parts; ++number)
    WriteOp::create(b, b.zero(type), totals, b.index(number * width), Value());
  b.loop(zero, counts[GROUP_DEPTH], b.index(blockTerms), [&](Index first) { emitBlock(first); });
  emitResults();
}

void ContractionEmitter::emitBlock(Index first) {
  Value end = (first + blockTerms).min(counts[GROUP_DEPTH]), step = b.index(side);
  auto loop = scf::ForOp::create(b, first, end, step, Sums(reach * reach * parts, b.zero(type)));
  b.setInsertionPointToStart(loop.getBody());
  Index depth = b(loop.getInductionVar());
  stage(found.left, rows, leftTile, depth + x, x, y);
  stage(found.right, columns, rightTile, depth + y, y, x);
  gpu::BarrierOp::create(b);
  Sums sums(loop.getRegionIterArgs());
  for (int64_t each = 0; each < side; ++each)
    sums = multiplyStep(sums, each);
  gpu::BarrierOp::create(b);
  scf::YieldOp::create(b, sums);
  b.setInsertionPointAfter(loop);
  for (auto [number, sum] : llvm::enumerate(loop.getResults())) {
    Value at = b.index(static_cast<int64_t>(number) * width),
          old = ReadOp::create(b, type, totals, at, Value()).getResult(0);
    WriteOp::create(b,
                    isa<FloatType>(type) ? Value(arith::AddFOp::create(b, old, sum)) : b(old) + sum,
                    totals, at, Value());
  }
}

/// Puts the factor's values for a thread's rows or columns side by side, as a *line* of the tile.
void ContractionEmitter::stage(ValueRange factor, ArrayRef<Values> own, Value tile, Index depth,
                               Value step, Value place) {
  Values down = offsetsAt(GROUP_DEPTH, depth);
  Index exists = depth < counts[GROUP_DEPTH];
  for (int64_t i = 0; i < reach; ++i) {
    Values value = slicerAt(own[i], down).copyAll(factor);
    for (int64_t part = 0; part < parts; ++part)
      WriteOp::create(b, Value(exists.select(value[part], b.zero(type))), tile,
                      lineAt(part, b(step), place) + i * width, Value());
  }
}

Values ContractionEmitter::readLine(Value tile, int64_t part, int64_t step, Value place) {
  int64_t lanes = std::min(reach, WIDEST_ACCESS / width);
  Values line;
  for (int64_t first = 0; first < reach; first += lanes) {
    Value some = ReadOp::create(b, VectorType::get(lanes, type), tile,
                                lineAt(part, b.index(step), place) + first * width, Value())
                     .getResult(0);
    for (int64_t lane = 0; lane < lanes; ++lane)
      line.push_back(vector::ExtractOp::create(b, some, lane));
  }
  return line;
}

ContractionEmitter::Sums ContractionEmitter::multiplyStep(Sums sums, int64_t step) {
  for (int64_t leftPart = 0; leftPart < parts; ++leftPart) {
    Values lefts = readLine(leftTile, leftPart, step, y);
    for (int64_t rightPart = 0; rightPart < parts; ++rightPart) {
      Values rights = readLine(rightTile, rightPart, step, x);
      for (int64_t number = 0; number < reach * reach; ++number) {
        Value &sum = sums[number * parts + (leftPart ^ rightPart)], left = lefts[number / reach];
        // Two imaginary parts make a negative real one.
        sum = multiplyAdd(b, leftPart && rightPart ? arith::NegFOp::create(b, left) : left,
                          rights[number % reach], sum);
      }
    }
  }
  return sums;
}

/// Chooses among the totals, which stay in registers only while their places are constants.
Values ContractionEmitter::readTotal(Index number) {
  Values total(parts, b.zero(type));
  for (int64_t each = 0; each < reach * reach * parts; ++each)
    total[each % parts] =
        (number == each / parts)
            .select(ReadOp::create(b, type, totals, b.index(each * width), Value()).getResult(0),
                    total[each % parts]);
  return total;
}

void ContractionEmitter::emitResults() {
  b.loop(b.index(0), b.index(reach * reach), b.index(1), [&](Index number) {
    Index row = number.unsignedDiv(reach) * side + firstRow,
          column = (number & (reach - 1)) * side + firstColumn;
    Index hasRow = row < counts[GROUP_ROWS];
    b.when(hasRow & (column < counts[GROUP_COLUMNS]), [&] {
      Values down = offsetsAt(GROUP_ROWS, row), across = offsetsAt(GROUP_COLUMNS, column);
      Slicer slicer = slicerAt(down, across);
      slicer.map(found.fold->getResults(), readTotal(number));
      for (WriteOp write : found.nest->getRegion(0).getOps<WriteOp>())
        slicer.copy(*write);
    });
  });
}

/// Each cursor's offset at an element of a group, or at the last if there is no such element.
Values ContractionEmitter::offsetsAt(int group, Index number) {
  number = number.min(b(counts[group]) - 1);
  Values offsets(cursors.size(), b.index(0));
  for (unsigned axis : llvm::reverse(found.groups[group])) {
    Value extent = found.extents[axis];
    Index own = number;
    if (axis != found.groups[group].front()) {
      Value count = lengths[axis];
      number = number.unsignedDiv(count);
      own = own - number * count;
    }
    for (auto [offset, cursor] : llvm::zip(offsets, found.cursors))
      if (Value step = cursor.steps[axis]; step && !rests(step))
        offset =
            b(offset) +
            (step.getType().isIndex() ? own * step : b(PackOffsetOp::create(b, extent, step, own)));
  }
  return offsets;
}

Slicer ContractionEmitter::slicerAt(ValueRange first, ValueRange second) {
  return {b, found.nest, [=, this](Value value) -> Value {
            std::optional<unsigned> cursor = found.findCursor(value);
            return cursor ? b(cursors[*cursor]) + first[*cursor] + second[*cursor] : Value();
          }};
}

namespace {

struct StageContractionsPass : impl::StageContractionsBase<StageContractionsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (std::optional<Contraction> found = findContraction(nest)) {
        remark(nest, "tiles",
               "a contraction, since each factor is used again. A block takes tiles of "
               "the factors through shared memory");
        ContractionEmitter(*found).run();
      }
  }
};

} // namespace
} // namespace opsmith
