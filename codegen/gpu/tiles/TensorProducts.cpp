// Multiplies tiles on the tensor cores. A block's four warps each take a quarter of its tile.
//
//   for each 128 bytes of the depth {
//     wait for this step's tiles
//     start to copy those of two steps later
//     ldmatrix and mma.sync, with the sums in registers
//   }
//   put the sums in shared memory, and finish the statement from there
//
// The loop starts two steps early, only to copy. The sums pass through shared memory so that a
// warp's writes coalesce, and so that the rest of the statement is emitted once and not for each
// register.
#include "codegen/gpu/tiles/Products.h"
#include "codegen/gpu/tiles/SharedSums.h"
#include "codegen/gpu/tiles/SharedTiles.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

/// Shared memory is a ring of `stages` pairs of tiles. Three pairs of the large tile fit in what
/// every GPU gives a block.
constexpr int64_t stages = 3, smallSide = 64, largeSide = 128;
static_assert(stages * 2 * largeSide * tileLineBytes <= MOST_SHARED_BYTES);

namespace {

class TensorProduct {
public:
  TensorProduct(TileSpace &space, const TileFormat &format, int64_t side)
      : space(space), b(space.b), format(format), side(side), panels(side / 2 / panelSide),
        buffer(BufferOp::create(b, stages * stageBytes(), /*shared=*/true)),
        left(space, format, space.found.left[0], {GROUP_ROWS, GROUP_DEPTH, side, true}, buffer),
        right(space, format, space.found.right[0], {GROUP_COLUMNS, GROUP_DEPTH, side, true},
              buffer),
        firstDown((space.thread() >> 6) * panels), firstAcross((space.thread() >> 5 & 1) * panels) {
  }
  void emit() { finish(addAll()); }

private:
  Values addAll();
  Values multiply(Index stage, Values sums);
  void finish(ArrayRef<Value> sums);
  int64_t stageBytes() const { return 2 * side * tileLineBytes; }

  TileSpace &space;
  IndexBuilder &b;
  const TileFormat &format;
  int64_t side;
  int64_t panels; ///< Along each side of a warp's quarter.
  Value buffer;
  SharedFactor left, right;
  Index firstDown, firstAcross; ///< The warp's first panels.
};

} // namespace

/// The loop's counter is the depth that is copied. It carries the sums, and the stage that is
/// filled.
Values TensorProduct::addAll() {
  int64_t step = tileLineBytes / format.width(), lead = (stages - 1) * step;
  Index begin = space.depthBegin(), end = space.depthEnd();
  Values start(panels * panels * panelSums, b.zero(format.sum));
  start.push_back(b.index(0));
  Values last = b.accumulate(begin, end + lead, step, start, [&](Index depth, Values sums) {
    Index filled = b(sums.pop_back_val()), next = filled + stageBytes();
    next = (next == stages * stageBytes()).select(b.index(0), next);
    // LLVM would hoist the copies' offsets out of this loop, and keep them in registers. There are
    // none to spare if a factor is computed, or if indices have 64 bits, so `pinThread` prevents
    // that. The shifts give the upper half of `filled`, which is always 0. LLVM can prove that only
    // in the 32-bit kernel, which therefore still hoists.
    bool computes = left.isAlwaysComputed() || right.isAlwaysComputed();
    space.pinThread(computes ? filled : (filled >> 31 >> 1) * -1);
    awaitCopies(b, stages - 2);
    b.when(depth < end, [&] {
      left.copy(filled, space.corner(GROUP_ROWS), depth);
      right.copy(filled + left.tileBytes(), space.corner(GROUP_COLUMNS), depth);
    });
    commitCopies(b);
    sums = b.chooseAll(depth - begin >= lead, [&] { return multiply(next, sums); }, sums);
    sums.push_back(next);
    return sums;
  });
  last.pop_back();
  space.pinThread(space.corner(GROUP_ROWS));
  return last;
}

Values TensorProduct::multiply(Index stage, Values sums) {
  for (int64_t step = 0; step < tileLineBytes / panelBytes; ++step) {
    SmallVector<Values> lefts;
    for (int64_t down = 0; down < panels; ++down)
      lefts.push_back(left.loadPanel(stage, firstDown, down, step));
    for (int64_t across = 0; across < panels; ++across) {
      Values own = right.loadPanel(stage + left.tileBytes(), firstAcross, across, step);
      for (int64_t down = 0; down < panels; ++down)
        multiplyPanels(
            b, format, lefts[down], own,
            MutableArrayRef(sums).slice((down * panels + across) * panelSums, panelSums));
    }
  }
  return sums;
}

void TensorProduct::finish(ArrayRef<Value> sums) {
  SharedSums shared(space, buffer, format.sum, side);
  gpu::BarrierOp::create(b);
  for (int64_t down = 0; down < panels; ++down)
    shared.store((firstDown + down) * panelSide, firstAcross * panelSide,
                 sums.slice(down * panels * panelSums, panels * panelSums));
  gpu::BarrierOp::create(b);
  space.finishTile([&](Index row, Index column) {
    return Values{b(shared.load(row, column)).to(space.found.getPartType())};
  });
  gpu::BarrierOp::create(b);
}

/// The large tile reads half as much memory. A call uses it if there is one for each
/// multiprocessor, and the tiles are on average at least three quarters full.
void emitTensorProducts(TileSpace &space, const TileFormat &format) {
  auto emit = [&](int64_t side) {
    space.emitKernel(side, side, tensorThreads, /*maySplit=*/side == smallSide,
                     [&] { TensorProduct(space, format, side).emit(); });
  };
  Index large = space.countTiles(largeSide, largeSide);
  Index isFull = large * 3 <= space.countTiles(smallSide, smallSide);
  space.b.when(
      isFull & (large >= multiprocessors), [&] { emit(largeSide); }, [&] { emit(smallSide); });
}

} // namespace opsmith
