// The two products of a sweep, for the 16 rows that one warp takes.
//
// Scores, weights and sums all lie in registers as the sums of `mma.sync` do, even for the dtypes
// that are multiplied by ordinary multiply-adds. So the rest of a sweep is the same for all dtypes.
#ifndef OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H
#define OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H

#include "codegen/gpu/tiles/SharedTiles.h"

namespace opsmith {

/// Where a thread's value of that number lies: in its first or second row, and how many columns past
/// its first one.
constexpr int64_t halfOf(int64_t number) { return number / 2 % 2; }
constexpr int64_t columnOf(int64_t number) { return number / 4 * 8 + number % 2; }

/// A factor, and where its tile lies. A tile of several *slabs* has a line's next 128 bytes in each.
struct PlacedTile {
  SharedFactor &factor;
  Index offset;
};

/// Adds to each score the dot product of its row's line and its key's, over one slab.
Values addScores(IndexBuilder &builder, const TileFormat &format, PlacedTile rows, PlacedTile keys,
                 Values scores);

/// Adds each weight times its key's line of `values` to the row's sums, for the first `slabs` slabs.
/// If `isInside` is not empty, a key for which it is false has a weight of 0, and must add nothing
/// even if its values are infinite.
Values addWeighted(IndexBuilder &builder, const TileFormat &format, llvm::ArrayRef<mlir::Value> weights,
                   llvm::ArrayRef<mlir::Value> isInside, PlacedTile values, Index slabs, Values sums);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_WARPPRODUCTS_H
