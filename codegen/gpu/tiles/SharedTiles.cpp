#include "codegen/gpu/tiles/SharedTiles.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Queries.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Warps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t lineChunks = tileLineBytes / chunkBytes;
/// The block covers this many lines at once, with a thread for each chunk.
constexpr int64_t linesAtOnce = tensorThreads / lineChunks;
/// A transposed tile is made of squares of halves, with this side.
constexpr int64_t squareSide = 64;

Index swizzle(Index line, Index byte) {
  Index first = line * tileLineBytes;
  return first + (byte ^ (line & (lineChunks - 1)) * chunkBytes);
}

Values chooseBetween(IndexBuilder &b, Value condition, function_ref<Values()> then,
                     function_ref<Values()> otherwise) {
  auto inRegion = [&b](function_ref<Values()> emit) {
    return [&b, emit](OpBuilder &inside, Location) {
      b.restoreInsertionPoint(inside.saveInsertionPoint());
      scf::YieldOp::create(b, emit());
    };
  };
  OpBuilder outside = b;
  auto branch =
      scf::IfOp::create(outside, b.getLoc(), condition, inRegion(then), inRegion(otherwise));
  b.setInsertionPointAfter(branch);
  return branch.getResults();
}

void commitCopies(IndexBuilder &b) { callNvvm(b, "cp.async.commit.group", {}); }

// NVVM's own op keeps the count as an attribute, which no pass can mistake for a run-time value.
void awaitCopies(IndexBuilder &b, int64_t pending) {
  NVVM::CpAsyncWaitGroupOp::create(b, static_cast<uint32_t>(pending));
  gpu::BarrierOp::create(b);
}

SharedFactor::SharedFactor(TileSpace &space, const TileFormat &format, Value factor, Shape shape,
                           Value buffer)
    : space(space), b(space.b), format(format), factor(factor), buffer(buffer), shape(shape),
      read(findEncodedRead(format, factor)) {
  isDenseInDepth = space.isDenseAlong(factor, shape.depthGroup, shape.lineGroup, true);
  isCopied = canCopyChunks(shape.depthGroup);
  if (shape.mayTranspose && format.width() == 2)
    isTransposed = canCopyChunks(shape.lineGroup);
  if (IndexBuilder host = space.beforeKernel(); isCopied && isTransposed)
    isTransposed = (!host(isCopied)) & isTransposed;
}

//===--- What the host tests ----------------------------------------------===//

/// Emits a number whose lowest set bit divides every value that an offset takes. It leaves out the
/// steps along the axis `skipped`.
static Index alignmentOf(IndexBuilder &host, const Contraction &found, Value offset,
                         unsigned skipped) {
  if (!isDefinedIn(found.nest, offset))
    return host(offset);
  if (std::optional<unsigned> number = found.findCursor(offset)) {
    Index bits = host(found.cursors[*number].start);
    for (auto [axis, step, extent] : llvm::enumerate(found.cursors[*number].steps, found.extents)) {
      if (axis == skipped || !found.cursors[*number].movesAlong(axis))
        continue;
      bits = bits | (step.getType().isIndex()
                         ? (host(extent) > 1).select(step, 0)
                         : host.runtime("stride_bits", {extent, step}, host.getIndexType()));
    }
    return bits;
  }
  Operation *op = offset.getDefiningOp();
  if (!isa<arith::AddIOp, arith::MulIOp>(op))
    return host.index(1);
  Index first = alignmentOf(host, found, op->getOperand(0), skipped);
  Index second = alignmentOf(host, found, op->getOperand(1), skipped);
  return isa<arith::AddIOp>(op) ? first | second : first * second;
}

/// Emits whether the elements along the group lie in whole, aligned chunks. The read may have a
/// mask or a loaded index, as that of gathered rows does, if those are the same throughout a chunk.
Value SharedFactor::canCopyChunks(int fastGroup) {
  const Contraction &found = space.found;
  if (!read || isDefinedIn(found.nest, read.getBase()))
    return {};
  Values others(read.getMask() ? 1 : 0, read.getMask());
  Value linear = read.getOffset();
  while (auto sum = linear.getDefiningOp<arith::AddIOp>()) {
    linear = sum.getLhs();
    others.push_back(sum.getRhs());
  }
  unsigned axis = found.groups[fastGroup].back();
  auto moves = [&](unsigned cursor) { return found.cursors[cursor].movesAlong(axis); };
  std::optional<unsigned> cursor = found.findCursor(linear);
  if (!cursor || !moves(*cursor) || !found.extents[axis].getType().isIndex() ||
      llvm::any_of(found.cursorsOf(others), moves))
    return {};

  IndexBuilder host = space.beforeKernel();
  Index bits = alignmentOf(host, found, read.getOffset(), axis);
  bits = bits | addressOf(host, read.getBase());
  bits = bits | host(found.extents[axis]) * format.width();
  Index isDense = host(found.cursors[*cursor].steps[axis]) == format.width();
  return isDense & ((bits & (chunkBytes - 1)) == 0);
}

//===--- Filling a tile ---------------------------------------------------===//

void SharedFactor::copy(Index tile, Index firstLine, Index firstDepth) {
  auto copyIf = [&](Value condition, bool transposes, function_ref<void()> otherwise) {
    if (!condition)
      return otherwise();
    b.when(condition, [&] { copyChunks(tile, firstLine, firstDepth, transposes); }, otherwise);
  };
  copyIf(isCopied, /*transposes=*/false, [&] {
    copyIf(isTransposed, /*transposes=*/true,
           [&] { computeElements(tile, firstLine, firstDepth); });
  });
}

/// `cp.async` takes the number of bytes to read, and fills the rest of the chunk with zeros. It is
/// one instruction only if that number is all or none.
void SharedFactor::copyChunks(Index tile, Index firstLine, Index firstDepth, bool transposes) {
  int fastGroup = shape.depthGroup, slowGroup = shape.lineGroup;
  Index firstFast = firstDepth, firstSlow = firstLine;
  if (transposes) {
    std::swap(fastGroup, slowGroup);
    std::swap(firstFast, firstSlow);
  }
  int64_t perChunk = chunkBytes / format.width(), slowCount = transposes ? squareSide : shape.lines;
  Index chunk = space.thread() & (lineChunks - 1), line = space.thread().unsignedDiv(lineChunks);
  Index place = tile + swizzle(line, chunk * chunkBytes);
  for (int64_t square = 0; square < shape.lines; square += slowCount) {
    Index fast = firstFast + chunk * perChunk + square, end = space.count(fastGroup);
    Value bytes = b.integer(b.getI32Type(), chunkBytes);
    Values along = space.offsetsAt(fastGroup, fast.min(end - perChunk));
    Index linesLeft =
        (space.count(slowGroup) - firstSlow - line).min(slowCount).max(0).to(b.getI32Type());
    linesLeft = (fast < end).select(linesLeft, 0);
    for (int64_t next = 0; next < slowCount; next += linesAtOnce) {
      Index slow = firstSlow + line + next, isThere = linesLeft > next;
      Slicer slicer = space.slicerAt(space.offsetsAt(slowGroup, slow), along);
      Index offset = b(slicer.copy(read.getOffset()));
      if (read.getMask()) {
        isThere = isThere & slicer.copy(read.getMask());
        offset = isThere.select(offset, 0);
      }
      Value to = addressIn(b, sharedSpace, buffer, place + (square + next) * tileLineBytes);
      Value from = addressIn(b, globalSpace, read.getBase(), offset);
      callNvvm(b, "cp.async.cg.shared.global.16.s", {to, from, isThere.select(bytes, 0)});
    }
  }
}

/// A thread computes a *patch* of up to 4 lines by 4 neighbouring elements at a time. So 16 loads
/// are in flight, for 8 computations of offsets. Neighbouring threads follow the tensor's dense
/// axis.
void SharedFactor::computeElements(Index tile, Index firstLine, Index firstDepth) {
  int64_t perLine = tileLineBytes / format.width(),
          run = std::min<int64_t>(4, perLine / lineChunks);
  int64_t patchLines = std::min(shape.lines, 4 * linesAtOnce), patchDepth = run * lineChunks;
  int64_t across = perLine / patchDepth;
  Index thread = pinToLoop(space.thread(), firstLine + firstDepth), isDense = b(isDenseInDepth);
  Index ownLine = thread & (linesAtOnce - 1), ownRun = thread.unsignedDiv(linesAtOnce);
  ownLine = isDense.select(thread.unsignedDiv(lineChunks), ownLine);
  ownRun = isDense.select(thread & (lineChunks - 1), ownRun);
  // ptxas would unroll a loop of two turns, and then run out of registers. So its start is hidden.
  int64_t count = shape.lines / patchLines * across;
  Value zero = count > 2 ? b.index(0) : pinToLoop(b.index(0), firstLine + firstDepth),
        patches = b.index(count);
  b.loop(zero, patches, b.index(1), [&](Index patch) {
    Index top = patch.unsignedDiv(across) * patchLines + ownLine;
    Index left = (patch & (across - 1)) * patchDepth;
    left = left + ownRun * run;
    SmallVector<Values> alongs;
    for (int64_t i = 0; i < run; ++i)
      alongs.push_back(space.offsetsAt(shape.depthGroup, firstDepth + left + i));
    Values runs;
    for (int64_t next = 0; next < patchLines; next += linesAtOnce) {
      Index line = firstLine + top + next, hasLine = line < space.count(shape.lineGroup);
      Values down = space.offsetsAt(shape.lineGroup, line), elements;
      for (auto [i, along] : llvm::enumerate(alongs)) {
        Value element = encode(b, format, space.slicerAt(down, along).copy(factor));
        Index isThere = hasLine & (firstDepth + left + i < space.count(shape.depthGroup));
        elements.push_back(isThere.select(element, b.zero(format.element)));
      }
      runs.push_back(
          vector::FromElementsOp::create(b, VectorType::get(run, format.element), elements));
    }
    Index place = tile + swizzle(top, left * format.width());
    for (auto [i, elements] : llvm::enumerate(runs))
      WriteOp::create(b, elements, buffer, place + i * linesAtOnce * tileLineBytes, Value());
  });
}

//===--- Loading panels ---------------------------------------------------===//

/// Each 8 threads point to one quarter of a panel. A right factor's quarters come in another order,
/// because `mma.sync` wants each pair of its operands in neighbouring registers.
Index SharedFactor::placeOfLane(bool transposes) {
  Index lane = space.thread(), down = lane >> 3 & 1, across = lane >> 4 & 1;
  if (transposes == (shape.lineGroup == GROUP_ROWS))
    std::swap(down, across);
  Index line = down * 8;
  return swizzle(line + (lane & 7), across * chunkBytes);
}

/// Loads 16 lines by 2 chunks, which `lines` and `chunks` count in those units from the lane's
/// `place`.
Values SharedFactor::load(Index place, int64_t lines, int64_t chunks, bool transposes) {
  return loadMatrices(b, buffer, (place ^ chunks * panelBytes) + lines * panelSide * tileLineBytes,
                      transposes);
}

Values SharedFactor::loadAcross(Index tile, int64_t panel, int64_t step) {
  return load(tile + placeOfLane(/*transposes=*/true), step, panel, /*transposes=*/true);
}

/// Both layouts start from one `place`, so that they share the registers that hold its four
/// variants.
Values SharedFactor::loadPanel(Index tile, Index first, int64_t panel, int64_t step) {
  Index place = first * (panelSide * tileLineBytes);
  place = place + placeOfLane(/*transposes=*/false);
  if (!isTransposed)
    return load(tile + place, panel, step, /*transposes=*/false);
  constexpr int64_t perSquare = squareSide / panelSide;
  Index square = first.unsignedDiv(perSquare) * (squareSide * tileLineBytes);
  Index chunks = (first & (perSquare - 1)) * panelBytes;
  place =
      tile + b(isTransposed).select(square + (placeOfLane(/*transposes=*/true) ^ chunks), place);
  return chooseBetween(
      b, isTransposed, [&] { return load(place, step, panel, /*transposes=*/true); },
      [&] { return load(place, panel, step, /*transposes=*/false); });
}

} // namespace opsmith
