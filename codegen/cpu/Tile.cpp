// Tiles the rows and columns of a block whose operands disagree about the fast axis.
//
//   nest [%planes, %rows, %columns]   =>   nest [%planes]
//                                            for each tile of rows, for each tile of columns
//                                              nest [%tile_rows, %tile_columns]
//
// In a transposing copy, each element of a row comes from another cache line. The planner makes the
// source's own fast axis the rows, so within a tile the next row finds those lines still cached.
// Vector variants have dense or nearly dense operands, and are left alone.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_TILE
#include "codegen/cpu/Passes.h.inc"

/// In elements. With power-of-two strides a tile's source lines share a cache set, so it must be
/// narrow: on Zen 4, transposes of 512 to 4096 squared take 3 times as long in tiles of 64 by 64.
constexpr int64_t tileRows = 256, tileColumns = 16;

static bool readsByCursor(NestOp nest) {
  return llvm::any_of(llvm::seq(std::min(1U, nest.getNumCursors()), nest.getNumCursors()),
                      [&](unsigned cursor) { return nest.getCursor(cursor).getWidth() != 0; });
}

static void tile(NestOp nest) {
  remark(nest, "tiles",
         "the scalar loop runs in tiles of " + Twine(tileRows) + " by " + Twine(tileColumns) +
             " if a read is transposed, so that its cache lines are used again");
  IndexBuilder b(nest);
  Index disagree = b.boolean(false);
  for (unsigned cursor = 1; cursor < nest.getNumCursors(); ++cursor) {
    auto steps = nest.getSteps(cursor);
    if (nest.getCursor(cursor).getWidth())
      disagree =
          disagree | ((b(steps[Columns]).abs() >= FAR_STEP) & (b(steps[Rows]).abs() < FAR_STEP));
  }
  auto extents = nest.getExtents();
  Value rows = disagree.select(b.index(tileRows), extents[Rows]);
  Value columns = disagree.select(b.index(tileColumns), extents[Columns]);
  peelOuterAxes(nest, 1);
  stripMine(nest, 0, rows);
  stripMine(nest, 1, columns);
}

namespace {

struct TilePass : impl::TileBase<TilePass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest->getParentOfType<WalkOp>() && !nest->getParentOfType<NestOp>() &&
          nest.getRank() == BLOCK_RANK && nest.isInnermost() && !nest.isOrdered() &&
          !nest.hasPack() && !nest.getLanes() && readsByCursor(nest))
        tile(nest);
  }
};

} // namespace
} // namespace opsmith
