// Copies tiles of a factor to shared memory, and loads panels of them for the tensor cores.
//
// A tile is made of *lines* of 128 bytes. In a left factor of halves, a line is one row at 64
// steps of the depth. `ldmatrix` reads 16 bytes, a *chunk*, at the same place in 8 lines, and those
// would all lie in the same banks. So the tile is swizzled: chunk c of line i lies at c ^ (i % 8).
//
// A factor that is just a load, from a tensor that is dense and aligned, is copied a chunk at a
// time by `cp.async`, which needs no register and does not stall the thread. If it is a factor of
// halves that is dense along its rows instead, the tile is *transposed*: a line is then 64 rows at
// one step of the depth. Any other factor is computed by its own ops, one element at a time. The
// host chooses among the three for each call, and all give the same result.
#ifndef OPSMITH_CODEGEN_GPU_TILES_SHAREDTILES_H
#define OPSMITH_CODEGEN_GPU_TILES_SHAREDTILES_H

#include "codegen/gpu/tiles/TensorCores.h"
#include "codegen/gpu/tiles/TileSpace.h"

namespace opsmith {

constexpr int64_t tileLineBytes = 128, chunkBytes = 16;

/// The offset of a byte of a line in its tile.
Index swizzle(Index line, Index byte);

/// Emits `scf.if`, whose results are what one side or the other computes.
Values chooseBetween(IndexBuilder &builder, mlir::Value condition,
                     llvm::function_ref<Values()> then, llvm::function_ref<Values()> otherwise);

/// Ends a group of asynchronous copies.
void commitCopies(IndexBuilder &builder);
/// Waits for all but the last `pending` groups, and then for the block's other threads.
void awaitCopies(IndexBuilder &builder, int64_t pending);

class SharedFactor {
public:
  struct Shape {
    int lineGroup, depthGroup;
    int64_t lines; ///< A multiple of 16, and of 64 if it `mayTranspose`.
    bool mayTranspose = false;
  };
  /// It must be made inside the space's kernel. Its tiles lie somewhere in `buffer`.
  SharedFactor(TileSpace &space, const TileFormat &format, mlir::Value factor, Shape shape,
               mlir::Value buffer);

  mlir::Value getBuffer() const { return buffer; }
  Index thread() { return space.thread(); }
  bool isAlwaysComputed() const { return !isCopied && !isTransposed; }
  int64_t tileBytes() const { return shape.lines * tileLineBytes; }

  /// Has the block fill the tile at offset `tile`. What lies past the end of a group is zero.
  void copy(Index tile, Index firstLine, Index firstDepth);
  /// Loads the panel that has the lines from `16 * (first + panel)` on, at one of the tile's 4
  /// steps of depth. `first` must be a multiple of a power of two that exceeds `panel`.
  Values loadPanel(Index tile, Index first, int64_t panel, int64_t step);
  /// Loads a panel transposed, as a sweep needs its values. The tile's lines are then the depth, in
  /// steps of 16, and a line holds 4 panels.
  Values loadAcross(Index tile, int64_t panel, int64_t step);

private:
  mlir::Value canCopyChunks(int fastGroup);
  void copyChunks(Index tile, Index firstLine, Index firstDepth, bool transposes);
  void computeElements(Index tile, Index firstLine, Index firstDepth);
  Index placeOfLane(bool transposes);
  Values load(Index place, int64_t lines, int64_t chunks, bool transposes);

  TileSpace &space;
  IndexBuilder &b;
  TileFormat format;
  mlir::Value factor, buffer;
  Shape shape;
  ReadOp read;
  /// Conditions that the host computes for each call. The first two are null if they can never
  /// hold.
  mlir::Value isCopied, isTransposed, isDenseInDepth;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_SHAREDTILES_H
