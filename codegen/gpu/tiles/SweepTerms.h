// The terms that a warp of a sweep computes from one tile of scores.
//
// A thread has two rows and a quarter of the tile's keys, as WarpProducts.h lays them out. So eight
// threads need the same keys. What depends on a key alone is computed by one lane and passed round.
#ifndef OPSMITH_CODEGEN_GPU_TILES_SWEEPTERMS_H
#define OPSMITH_CODEGEN_GPU_TILES_SWEEPTERMS_H

#include "codegen/gpu/tiles/WarpProducts.h"

namespace opsmith {

/// The first or the second of a thread's rows, within its block.
Index ownRow(Index thread, int64_t half);
/// The keys that the row of that number takes, or else the rows that the key of that number serves.
Values rangeAt(TileSpace &space, SweepOp sweep, Index number);
/// Whether an online sum adds `exp(score - peak)` alone, which is at most 1, and 0 outside the
/// range.
bool isShareAlone(SweepOp sweep, mlir::Value term);

class SweepTerms {
public:
  /// The tile starts at `key`.
  SweepTerms(TileSpace &space, SweepOp sweep, int64_t tileKeys, Index key)
      : space(space), b(space.b), sweep(sweep), tileKeys(tileKeys), key(key) {}

  /// Returns the sweep's terms at each of the thread's places. `all` has the scores there: first
  /// all those that stand for `scores[0]`, and so on.
  llvm::SmallVector<Values> compute(mlir::ValueRange scores, llvm::ArrayRef<mlir::Value> all);
  /// Replaces each term outside its row's range by the identity. Most tiles have none, and skip
  /// that.
  KeysInside mask(Index keysEnd, llvm::MutableArrayRef<Values> terms);

private:
  Values findValuesOfKeys();
  llvm::SmallVector<Values, 2> measureRanges(Index keysEnd);
  /// The keys that this lane stands for: one in each 32.
  llvm::SmallVector<Index, 2> keysOfLane();
  /// Takes the values of the key at one of the thread's places from the lane that has them.
  Values fetch(llvm::ArrayRef<Values> ofLanes, int64_t place);
  Index ownColumn(int64_t place);

  TileSpace &space;
  IndexBuilder &b;
  SweepOp sweep;
  int64_t tileKeys;
  Index key;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_SWEEPTERMS_H
