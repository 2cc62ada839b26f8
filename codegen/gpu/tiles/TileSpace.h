// The iterations of a contraction or a sweep, as a kernel that works on tiles sees them.
//
// Rows, columns and depth may each have several axes, as those of a convolution do. A kernel counts
// each group flat, and this class turns such a number into the offsets of the nest's cursors. So a
// factor may be any expression: the kernel copies the ops that compute it.
//
// A deep product with few tiles, such as 64x65536x64, would leave most of a GPU idle. Its depth is
// cut into *pieces* (split-K). Each block then writes partial results, and a second kernel combines
// those and finishes the statement. The pieces depend on the sizes alone, and no atomics are used,
// so the result is reproducible.
#ifndef OPSMITH_CODEGEN_GPU_TILES_TILESPACE_H
#define OPSMITH_CODEGEN_GPU_TILES_TILESPACE_H

#include "codegen/common/Contraction.h"
#include "codegen/common/Slicer.h"

namespace opsmith {

/// An H100 has this many multiprocessors. It is a constant so that every GPU cuts a sum alike.
constexpr int64_t multiprocessors = 132;

/// Keeps LLVM from hoisting what is computed from `value` out of a loop, where it would hold
/// registers throughout. It adds `min(counter, 0)`, which is 0 because the loop's `counter` is
/// never negative.
inline Index pinToLoop(Index value, Index counter) { return value + counter.min(0); }

class TileSpace {
public:
  /// The host's code is emitted at the insertion point of `at`.
  TileSpace(const Contraction &found, const IndexBuilder &at);

  Index count(int group) { return b(counts[group]); }
  /// Emits on the host the number of tiles of that size, over the whole batch.
  Index countTiles(int64_t rows, int64_t columns);

  /// Emits a kernel in which a block of `threads` takes one tile. `fill` emits its body with `b`.
  /// If the depth `maySplit`, the kernel that combines the pieces follows.
  void emitKernel(int64_t rows, int64_t columns, int64_t threads, bool maySplit,
                  llvm::function_ref<void()> fill);

  /// The block's first row or column, and the part of the depth that it sums.
  Index corner(int group) { return b(corners[group]); }
  Index depthBegin() { return b(corners[GROUP_DEPTH]); }
  Index depthEnd();
  /// The thread's number in its block, pinned to the innermost loop that `pinThread` has named.
  Index thread() { return b(ownThread); }
  void pinThread(Index counter);

  /// Each cursor's offset at element `number` of a group. A number past the end gives the last
  /// element's.
  Values offsetsAt(int group, Index number);
  /// Returns a slicer that copies the nest's ops to one iteration: there each cursor is its start,
  /// plus its offsets in `first` and in `second`.
  Slicer slicerAt(mlir::ValueRange first, mlir::ValueRange second);
  /// Emits on the host whether the factor's tensor has a smaller stride along `group` than along
  /// `other`. If it reads no such tensor, the answer is `otherwise`.
  mlir::Value isDenseAlong(mlir::ValueRange factor, int group, int other, bool otherwise);

  /// Finishes the statement at one element, given the results of its fold.
  void finish(Index row, Index column, mlir::ValueRange results);
  /// Finishes the whole tile, with neighbouring threads on neighbouring columns. `resultsAt` gets a
  /// place within the tile.
  void finishTile(llvm::function_ref<Values(Index row, Index column)> resultsAt);

  /// Inserts just before the kernel.
  IndexBuilder beforeKernel() const { return IndexBuilder(kernel); }

  const Contraction &found;
  IndexBuilder b;

private:
  void cutDepth();
  void createKernel();
  Values stepsOfResults(IndexBuilder &at) const;
  void emitTotals();
  /// The bytes of one partial result. A fold's results all have one type here.
  int64_t partialWidth() const { return byteWidth(found.fold->getResultTypes()[0]); }

  Values lengths; ///< Of each axis.
  Values counts;  ///< Of each group.
  int64_t tileRows = 0, tileColumns = 0, threads = 0;
  NestOp kernel;
  mlir::Value ownThread;
  Values cursors;
  std::array<mlir::Value, GROUPS> corners;
  /// These are null if the depth is never cut. `partials` has an array for each of the fold's
  /// results, laid out by piece, batch, row and column.
  mlir::Value pieces, pieceDepth, results, firstPartial;
  Values partials;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_TILESPACE_H
