// Lowers a grid to a grid-stride loop, in which each thread takes one piece at a time.
//
//   grid { ^(%at): ... }   =>   for %piece = %thread to %pieces step %threads {
//                                 %start, %left = the piece's place in the table
//                                 if %is_dense and %left >= 4
//                                   nest [4] (%at = %start step [4]) {unroll 4, aligned} {...}
//                                 else if %left > 0
//                                   nest [%count] (%at = %start step [%step]) {unroll 4} {...}
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_MAPTHREADS
#include "codegen/gpu/Passes.h.inc"

/// Each cursor's step from one lane to the next. The runtime's layout makes it 0 for a steady
/// cursor, and in a dense launch the element's width for a dense cursor. Those become constants.
static SmallVector<Value> laneSteps(IndexBuilder &b, KernelAttr kernel, const GridPiece &piece,
                                    bool isDense) {
  SmallVector<Value> steps = piece.steps[0];
  for (auto [step, role, width] :
       llvm::zip(steps, kernel.getRoles().asArrayRef(), kernel.getWidths().asArrayRef())) {
    if (role & CURSOR_STEADY)
      step = b.index(0);
    else if (role & CURSOR_DENSE && isDense)
      step = b.index(width);
  }
  return steps;
}

static void mapThreads(GridOp grid) {
  IndexBuilder b(grid);
  KernelAttr kernel = grid.getKernel();
  int64_t lanes = kernel.getLanes();
  forEachPiece(
      b, grid, block_threads(kernel.getTeam()) / kernel.getTeam(), [&](const GridPiece &piece) {
        Index left = b(piece.left[0]);
        auto runDense = [&] {
          SmallVector<Value> steps = laneSteps(b, kernel, piece, /*isDense=*/true);
          cloneAsLanes(b, grid, b.index(lanes), b.getAttr<UnrollAttr>(lanes, /*aligned=*/true),
                       piece.cursors, steps);
        };
        auto runSpread = [&] {
          b.when(left > 0, [&] {
            Value count = (divide(b, left - 1, GRID_SPACING) + 1).min(lanes);
            cloneAsLanes(b, grid, count, b.getAttr<UnrollAttr>(lanes, /*aligned=*/false),
                         piece.cursors, laneSteps(b, kernel, piece, /*isDense=*/false));
          });
        };
        if (!kernel.hasRole(CURSOR_DENSE))
          return runSpread();
        Index isDense = readSlot(b, GRID_IS_DENSE) != 0;
        b.when(isDense & (left >= lanes), runDense, runSpread);
      });
  grid.erase();
}

namespace {

struct MapThreadsPass : impl::MapThreadsBase<MapThreadsPass> {
  void runOnOperation() override { llvm::for_each(collect<GridOp>(getOperation()), mapThreads); }
};

} // namespace
} // namespace opsmith
