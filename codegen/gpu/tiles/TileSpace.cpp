#include "codegen/gpu/tiles/TileSpace.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Partials.h"
#include "codegen/gpu/Lanes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {

/// A product with less depth than `leastCutDepth` ends before a second kernel could start, so it is
/// not cut.
constexpr int64_t leastCutDepth = 1024, leastPieceDepth = 256;
/// A piece's depth is a multiple of this, and so of every kernel's step along the depth.
constexpr int64_t pieceUnit = 128;
/// A kernel counts at most this far past the end of a group.
constexpr int64_t farthestOvershoot = 1024;

TileSpace::TileSpace(const Contraction &found, const IndexBuilder &at) : found(found), b(at) {
  for (Value extent : found.extents)
    lengths.push_back(countOf(b, extent));
  for (const auto &[group, axes] : llvm::enumerate(found.groups)) {
    Index count = b.index(1);
    for (unsigned axis : axes)
      count = count * lengths[axis];
    counts.push_back(count);
    if (group != GROUP_BATCH)
      b.runtime("reach", {b.frame(), count, count + farthestOvershoot});
  }
}

Index TileSpace::countTiles(int64_t rows, int64_t columns) {
  Index down = count(GROUP_ROWS).ceilDiv(rows);
  return count(GROUP_COLUMNS).ceilDiv(columns) * down * count(GROUP_BATCH);
}

void TileSpace::emitKernel(int64_t rows, int64_t columns, int64_t team, bool maySplit,
                           function_ref<void()> fill) {
  tileRows = rows;
  tileColumns = columns;
  threads = team;
  pieces = {};
  if (maySplit)
    cutDepth();
  createKernel();
  b.setInsertionPointToStart(kernel.getBody());
  pinThread(corner(GROUP_ROWS));
  fill();
  b.setInsertionPointAfter(kernel);
  if (pieces)
    b.when(b(pieces) > 1, [&] { emitTotals(); });
}

//===--- Pieces of the depth ----------------------------------------------===//

/// Chooses the number of pieces, aiming at two blocks for each multiprocessor, and reserves their
/// partial results. It leaves `pieces` null if that memory cannot be reserved in time.
void TileSpace::cutDepth() {
  FoldOp fold = found.fold;
  Index tiles = countTiles(tileRows, tileColumns).max(1), depth = count(GROUP_DEPTH);
  Index most = b.index(2 * multiprocessors).unsignedDiv(tiles);
  most = most.min(depth.unsignedDiv(leastPieceDepth));
  Index isDeep = depth >= leastCutDepth;
  most = (isDeep & (tiles < multiprocessors)).select(most, 1);
  Index each = (depth.ceilDiv(most).ceilDiv(pieceUnit) * pieceUnit).max(pieceUnit);
  Index all = depth.ceilDiv(each).max(1);
  results = count(GROUP_BATCH) * count(GROUP_ROWS) * count(GROUP_COLUMNS);
  Index bytes = (all > 1).select(all * results * partialWidth(), 0);
  Value total = bytes * fold.getNumResults();
  if (!canReservePartials(b, total))
    return;
  reservePartials(b, total);
  pieces = all;
  pieceDepth = each;
  Value memory = addressOfPartials(b);
  partials = llvm::map_to_vector(llvm::seq(fold.getNumResults()), [&](unsigned number) {
    return addBytes(b, memory, bytes * number);
  });
}

Index TileSpace::depthEnd() {
  if (!pieces)
    return count(GROUP_DEPTH);
  return (count(GROUP_DEPTH) - depthBegin()).min(pieceDepth) + depthBegin();
}

void TileSpace::pinThread(Index counter) { ownThread = pinToLoop(threadInBlock(b), counter); }

/// The steps through one piece's partial results, along each axis of the statement.
Values TileSpace::stepsOfResults(IndexBuilder &at) const {
  NestOp nest = found.nest;
  Values steps(nest.getRank());
  Index unit = at.index(partialWidth());
  for (int group : {GROUP_COLUMNS, GROUP_ROWS, GROUP_BATCH})
    for (unsigned axis : llvm::reverse(found.groups[group])) {
      steps[axis] = nest.isPack(axis) ? denseStrides(at, found.extents[axis], unit) : unit;
      unit = unit * lengths[axis];
    }
  return steps;
}

/// Emits a copy of the statement whose fold runs over the pieces.
void TileSpace::emitTotals() {
  int64_t width = partialWidth();
  Values steps = stepsOfResults(b), taken;
  Value zero = b.index(0), pieceStep = b(results) * width;
  IRMapping copies;
  auto totals = cast<NestOp>(b.clone(*found.nest, copies));
  auto fold = cast<FoldOp>(copies.lookup(found.fold.operator->()));
  fold.setHasTiles(true);
  nestOf(fold).erase();
  auto facts = b.getAttr<CursorAttr>(width, Pace::Fixed, 1);
  Location name = named("partial_at", b.getLoc());
  IndexBuilder inside(b.getLoc(), OpBuilder::atBlockBegin(fold.getBody()));
  auto over = NestOp::create(inside, pieces, /*ordered=*/false);
  Value at = over.addCursor(totals.addCursor(zero, steps, facts, name), pieceStep, facts, name);
  inside.setInsertionPointToStart(over.getBody());
  TakeOp::create(inside, readEach(inside, fold, partials, at));
  eraseUnusedCursors(totals);
}

//===--- The kernel -------------------------------------------------------===//

/// Creates the kernel's nest. Its axes are the batch's, then the tiles along the rows, the tiles
/// along the columns, and the pieces.
void TileSpace::createKernel() {
  Values extents = found.extentsOf(GROUP_BATCH);
  size_t batchRank = extents.size();
  Values ownSteps{b.index(tileRows), b.index(tileColumns)};
  extents.push_back(count(GROUP_ROWS).ceilDiv(tileRows));
  extents.push_back(count(GROUP_COLUMNS).ceilDiv(tileColumns));
  Value zero = b.index(0);
  Values resultSteps;
  if (pieces) {
    extents.push_back(pieces);
    ownSteps.push_back(pieceDepth);
    resultSteps = stepsOfResults(b);
    resultSteps.push_back(b(results) * partialWidth());
  }
  Values still =
      llvm::map_to_vector(extents, [&](Value extent) { return b.zero(extent.getType()); });
  auto alongBatch = [&](ArrayRef<Value> byAxis) {
    Values steps = still;
    for (auto [step, axis] : llvm::zip(steps, found.groups[GROUP_BATCH]))
      step = byAxis[axis] ? byAxis[axis] : step;
    return steps;
  };

  kernel = NestOp::create(b, extents, SmallVector<bool>(extents.size()));
  kernel.setTeam(threads);
  auto facts = b.getAttr<CursorAttr>(0, Pace::Fixed, 0);
  // Each cursor of the kernel takes a register throughout, so it gets only those that it needs.
  cursors = llvm::map_to_vector(found.cursors, [&](const Contraction::Cursor &cursor) -> Value {
    Values steps = alongBatch(cursor.steps);
    if (llvm::all_of(steps, isZeroStep))
      return cursor.start;
    for (unsigned other = 0; other < kernel.getNumCursors(); ++other)
      if (kernel.getStarts()[other] == cursor.start && llvm::equal(kernel.getSteps(other), steps))
        return kernel.getBody()->getArgument(other);
    return kernel.addCursor(cursor.start, steps, facts, cursor.value.getLoc());
  });
  corners.fill(zero);
  for (auto [own, step] : llvm::enumerate(ownSteps)) {
    Values steps = still;
    steps[batchRank + own] = step;
    corners[GROUP_ROWS + own] = kernel.addCursor(zero, steps, facts, named("corner", b.getLoc()));
  }
  if (pieces) {
    Values steps = alongBatch(resultSteps);
    steps.back() = resultSteps.back();
    firstPartial = kernel.addCursor(zero, steps, facts, named("partial_at", b.getLoc()));
  }
}

Values TileSpace::offsetsAt(int group, Index number) {
  number = number.min(count(group) - 1);
  Values offsets(cursors.size(), b.index(0));
  for (unsigned axis : llvm::reverse(found.groups[group])) {
    Value extent = found.extents[axis];
    Index own = number;
    if (axis != found.groups[group].front()) {
      number = number.unsignedDiv(lengths[axis]);
      own = own - number * lengths[axis];
    }
    for (auto [offset, cursor] : llvm::zip(offsets, found.cursors))
      if (Value step = cursor.steps[axis]; cursor.movesAlong(axis))
        offset =
            b(offset) +
            (step.getType().isIndex() ? own * step : b(PackOffsetOp::create(b, extent, step, own)));
  }
  return offsets;
}

Slicer TileSpace::slicerAt(ValueRange first, ValueRange second) {
  return {b, found.nest, [this, first = Values(first), second = Values(second)](Value value) {
            std::optional<unsigned> cursor = found.findCursor(value);
            return cursor ? b(cursors[*cursor]) + first[*cursor] + second[*cursor] : Value();
          }};
}

Value TileSpace::isDenseAlong(ValueRange factor, int group, int other, bool otherwise) {
  IndexBuilder host = beforeKernel();
  for (unsigned number : found.cursorsOf(factor)) {
    const Contraction::Cursor &cursor = found.cursors[number];
    Value along = cursor.steps[found.groups[group].back()],
          sideways = cursor.steps[found.groups[other].back()];
    if (cursor.innerFacts.getWidth() && along && sideways && along.getType().isIndex() &&
        sideways.getType().isIndex()) {
      Index distance = host(along).abs();
      return distance < host(sideways).abs();
    }
  }
  return host.boolean(otherwise);
}

void TileSpace::finish(Index row, Index column, ValueRange values) {
  auto writeOutputs = [&] {
    Values down = offsetsAt(GROUP_ROWS, row);
    Slicer slicer = slicerAt(down, offsetsAt(GROUP_COLUMNS, column));
    slicer.map(found.fold->getResults(), values);
    slicer.copyWrites(found.nest);
  };
  if (!pieces)
    return writeOutputs();
  auto writePartials = [&] {
    Index place = (row * count(GROUP_COLUMNS) + column) * byteWidth(values[0].getType());
    writeEach(b, values, partials, place + firstPartial);
  };
  b.when(b(pieces) > 1, writePartials, writeOutputs);
}

/// If the statement reads a tensor at each element, such as a residual, a thread takes several rows
/// at once, so that their loads are in flight together.
void TileSpace::finishTile(function_ref<Values(Index, Index)> resultsAt) {
  NestOp nest = found.nest;
  int64_t lanes = nest.getBody()->getOps<ReadOp>().empty() ? 1 : mostLoopingLanes;
  int64_t stride = threads / tileColumns;
  Index column = thread() & (tileColumns - 1), first = thread().unsignedDiv(tileColumns);
  Index rows = (count(GROUP_ROWS) - corner(GROUP_ROWS)).min(tileRows);
  Index own = corner(GROUP_COLUMNS) + column;
  Value end = (own < count(GROUP_COLUMNS)).select(rows, 0);
  b.loop(first, end, b.index(lanes * stride), [&](Index top) {
    Value step = b.index(stride), left = ((rows - top - 1).unsignedDiv(stride) + 1).min(lanes);
    auto some = NestOp::create(b, left, /*ordered=*/false);
    some.setUnrollAttr(b.getAttr<UnrollAttr>(lanes, /*aligned=*/false));
    Index row = b(some.addCursor(top, step, b.getAttr<CursorAttr>(0, Pace::Fixed, 0), b.getLoc()));
    b.setInsertionPointToStart(some.getBody());
    Values values = resultsAt(row, column);
    finish(corner(GROUP_ROWS) + row, own, values);
    unrollLanes(some);
  });
}

} // namespace opsmith
