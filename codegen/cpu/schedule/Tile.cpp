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

/// A tile's size in elements. With power-of-two strides a tile's source lines share a cache set, so
/// it must be narrow: on Zen 4, transposes of 512 to 4096 squared take 3 times as long in tiles of
/// 64 by 64.
constexpr int64_t tileRows = 256, tileColumns = 16;
/// The tile of a gather. A read at a loaded index may hit any row, so whole columns must stay
/// cached.
constexpr int64_t gatherRows = 1024, gatherColumns = 8;

static bool readsByCursor(NestOp nest) {
  return llvm::any_of(llvm::seq(std::min(1U, nest.getNumCursors()), nest.getNumCursors()),
                      [&](unsigned cursor) { return nest.getCursor(cursor).getWidth() != 0; });
}

static void tile(NestOp nest) {
  remark(nest, "tiles",
         "the scalar loop runs in tiles of " + Twine(tileRows) + " by " + Twine(tileColumns) +
             " if a read is transposed, so that its cache lines are used again");
  IndexBuilder b(nest);
  Index disagree = b.boolean(false), gathers = disagree;
  for (unsigned cursor = 1; cursor < nest.getNumCursors(); ++cursor) {
    if (!nest.getCursor(cursor).getWidth())
      continue;
    auto steps = nest.getSteps(cursor);
    Index isFar = b(steps[Columns]).abs() >= FAR_STEP, down = b(steps[Rows]).abs();
    disagree = disagree | (isFar & (down < FAR_STEP));
    gathers = gathers | (isFar & (down == 0));
  }
  auto sizeOf = [&](unsigned axis, int64_t usual, int64_t ofGathers) -> Value {
    return disagree.select(gathers.select(b.index(ofGathers), usual), nest.getExtents()[axis]);
  };
  Value rows = sizeOf(Rows, tileRows, gatherRows);
  Value columns = sizeOf(Columns, tileColumns, gatherColumns);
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
          !nest.hasPack() && !nest.getVariants() && !nest.getLanes() && readsByCursor(nest))
        tile(nest);
  }
};

} // namespace
} // namespace opsmith
