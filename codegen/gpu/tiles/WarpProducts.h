// The two products of a sweep, for the 16 rows that one warp takes.
//
// Scores, weights and sums all lie in registers as the sums of `mma.sync` do, even for the dtypes
// that are multiplied by ordinary multiply-adds. So the rest of a sweep is the same for all dtypes.
#ifndef OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H
#define OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H

#include "codegen/gpu/tiles/SharedTiles.h"

namespace opsmith {

/// A thread's values 0, 1, 2, 3, 4, ... lie at (row, column) = (0, 0), (0, 1), (8, 0), (8, 1), (0,
/// 8), ... from its first. `halfOf` is 0 for the upper row and 1 for the lower, and `columnOf` is
/// the column.
constexpr int64_t halfOf(int64_t number) { return number / 2 % 2; }
constexpr int64_t columnOf(int64_t number) { return number / 4 * 8 + number % 2; }
/// The value's position when they are sorted by column, and then by row.
constexpr int64_t turnOf(int64_t number) {
  return (number / 4 * 2 + number % 2) * 2 + halfOf(number);
}

/// Which of a tile's keys are in the ranges of a warp's rows.
struct KeysInside {
  mlir::Value lacksAny; ///< The same in the whole warp.
  mlir::Value bits;     ///< An i32 with a bit for each of the thread's weights, at its `turnOf`.
};

/// A factor, and the offset of its tile in shared memory. Lines of over 128 bytes are cut into
/// *slabs*, each of which is a tile of its own.
struct PlacedTile {
  SharedFactor &factor;
  Index offset;
};

/// Adds to each score the dot product of its row's line and its key's, over one slab.
Values addScores(IndexBuilder &builder, const TileFormat &format, PlacedTile rows, PlacedTile keys,
                 Values scores);

/// Adds each weight times its key's line of `values` to the row's sums, for the first `slabs`
/// slabs. A key that is not `inside` has a weight of 0, and must add nothing even if its values are
/// infinite. Without `bits`, all keys count.
Values addWeighted(IndexBuilder &builder, const TileFormat &format,
                   llvm::ArrayRef<mlir::Value> weights, const KeysInside &inside, PlacedTile values,
                   Index slabs, Values sums);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H
