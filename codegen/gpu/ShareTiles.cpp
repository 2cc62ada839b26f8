// Gives a kernel a second form, for calls whose operands disagree about the fast axis.
//
//   gpu.func @f_flat { grid { write (read %x[%from]) to %y[%to] } }
//
//   =>   gpu.func @f_tiled {
//          for each of this block's tiles {
//            nest [4] { write (read %x[%from]) to %tile[..] }    a warp follows x's fast axis
//            barrier
//            nest [4] { write (read %tile[..]) to %y[%to] }      a warp follows y's
//            barrier                                             before the next tile replaces it
//
// Which of a tile's two axes is a read's fast one is decided as the kernel runs, so one form serves
// any mix of operands. A guarded read keeps its guard, and puts zeros in the tile.
#include "codegen/common/NestEditing.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SHARETILES
#include "codegen/gpu/Passes.h.inc"

constexpr int64_t warpsPerBlock = BLOCK_THREADS / TILE_SIDE, tileLanes = TILE_SIDE / warpsPerBlock;

namespace {

struct BufferedRead {
  unsigned cursor;
  int64_t position; ///< Among the body's ops.
  int64_t width;
  Value tile;
  BlockArgument entry; ///< The cursor that walks the table of its pointers, if it has one.
};

class TileEmitter {
public:
  explicit TileEmitter(GridOp grid)
      : grid(grid), b(grid), warp(threadInBlock(b).unsignedDiv(TILE_SIDE)),
        place(threadInBlock(b).unsignedRem(TILE_SIDE)) {}
  void emit();

private:
  /// Receives the clone of a read that goes through the tile, and its element's offset in the tile.
  using Edit = function_ref<void(const BufferedRead &, ReadOp, Value)>;
  void sweep(const GridPiece &piece, Index transposed, ArrayRef<BufferedRead> reads, Edit edit);

  GridOp grid;
  IndexBuilder b;
  Index warp, place;
};

} // namespace

/// Runs the body on this thread's elements of the tile. A warp lies along the tile's first axis, or
/// along its second if `transposed`.
void TileEmitter::sweep(const GridPiece &piece, Index transposed, ArrayRef<BufferedRead> reads,
                        Edit edit) {
  // Returns a cursor's start and step for this thread.
  auto follow = [&](Value start, Value first, Value second) {
    Index along = transposed.select(second, first), sideways = transposed.select(first, second);
    Index moved = b(start) + place * along;
    Value own = moved + warp * sideways;
    return std::pair<Value, Value>(own, sideways * warpsPerBlock);
  };
  Index columns = transposed.select(piece.left[1], piece.left[0]);
  Index rows = transposed.select(piece.left[0], piece.left[1]) - warp;
  Index hasColumn = place < columns;
  b.when(hasColumn & (rows > 0), [&] {
    SmallVector<Value> starts, steps;
    for (auto [start, first, second] : llvm::zip(piece.cursors, piece.steps[0], piece.steps[1]))
      std::tie(starts.emplace_back(), steps.emplace_back()) = follow(start, first, second);
    Index count = ((rows - 1).unsignedDiv(warpsPerBlock) + 1).min(tileLanes);
    NestOp lanes = cloneAsLanes(b, grid, count, b.getAttr<UnrollAttr>(tileLanes, /*aligned=*/false),
                                starts, steps);
    auto ops = llvm::to_vector(llvm::make_pointer_range(*lanes.getBody()));
    b.setInsertionPoint(lanes);
    for (const BufferedRead &read : reads) {
      Value zero = b.index(0), width = b.index(read.width);
      auto [start, step] = follow(zero, width, b.index(tilePitch(read.width)));
      edit(read, cast<ReadOp>(ops[read.position]),
           lanes.addCursor(start, step, b.getAttr<CursorAttr>(read.width, Pace::Fixed, 0),
                           named("tile_at", b.getLoc())));
    }
  });
}

/// Keeps only what the read needs, and writes its result to the tile.
static void fillTile(const BufferedRead &buffered, ReadOp read, Value offset) {
  IndexBuilder b(read.getLoc(), OpBuilder::atBlockEnd(read->getBlock()));
  eraseAllBut(WriteOp::create(b, read.getParts(), buffered.tile, offset, Value()));
}

static void readFromTile(const BufferedRead &buffered, ReadOp read, Value offset) {
  read.getBaseMutable().set(buffered.tile);
  read.getOffsetMutable().set(offset);
  read.getMaskMutable().clear();
}

void TileEmitter::emit() {
  SmallVector<BufferedRead> reads;
  Block *body = grid.getBody();
  for (BlockArgument cursor : body->getArguments())
    for (const ElementAccess &access : accessesAt(cursor))
      if (grid.getKernel().getRoles()[cursor.getArgNumber()] & CURSOR_SHARED &&
          isa<ReadOp>(access.op))
        reads.push_back(
            {cursor.getArgNumber(), std::distance(body->begin(), access.op->getIterator()),
             access.bytes(),
             BufferOp::create(b, TILE_SIDE * tilePitch(access.bytes()), /*shared=*/true),
             entryCursorOf(access.base)});

  forEachPiece(b, grid, 1, [&](const GridPiece &piece) {
    for (const BufferedRead &read : reads) {
      Index first = b(piece.steps[0][read.cursor]).abs();
      Index transposed = b(piece.steps[1][read.cursor]).abs() < first;
      if (read.entry) {
        auto jumps = [&](int own) { return b(piece.steps[own][read.entry.getArgNumber()]) != 0; };
        Index staysInItem = !jumps(1);
        transposed = staysInItem & (transposed | jumps(0));
      }
      sweep(piece, transposed, read, fillTile);
    }
    gpu::BarrierOp::create(b);
    sweep(piece, b.boolean(false), reads, readFromTile);
    gpu::BarrierOp::create(b);
  });
  grid.erase();
}

namespace {

struct ShareTilesPass : impl::ShareTilesBase<ShareTilesPass> {
  void runOnOperation() override {
    for (GridOp grid : collect<GridOp>(getOperation())) {
      if (!grid.getKernel().hasRole(CURSOR_SHARED))
        continue;
      auto flat = cast<gpu::GPUFuncOp>(grid->getParentOp());
      auto tiled = cast<gpu::GPUFuncOp>(OpBuilder(flat).clone(*flat));
      StringRef name = flat.getName();
      name.consume_back(flatSuffix);
      tiled.setName((name + tiledSuffix).str());
      TileEmitter(collect<GridOp>(tiled).front()).emit();
    }
  }
};

} // namespace
} // namespace opsmith
