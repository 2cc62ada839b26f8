// The terms that a warp of a sweep computes from one tile of scores.
//
// A thread has two rows and a quarter of the tile's keys, as WarpProducts.h lays them out. Each
// pair of a row and a key is one of its *places*. Eight threads need the same keys, so a value that
// depends on a key alone is computed by one lane, and shuffled to the others.
#ifndef OPSMITH_CODEGEN_GPU_TILES_SWEEPTERMS_H
#define OPSMITH_CODEGEN_GPU_TILES_SWEEPTERMS_H

#include "codegen/gpu/tiles/WarpProducts.h"

namespace opsmith {

/// The number, within its block, of a thread's first row (`half` is 0) or its second (`half` is 1).
Index ownRow(Index thread, int64_t half);
/// Emits the sweep's `range`: the keys that row `number` takes, or with `range_of_rows` the rows
/// that key `number` serves.
Values rangeAt(TileSpace &space, SweepOp sweep, Index number);
/// Whether the term is the constant 1 in an online sweep, as for the denominator of a softmax. The
/// sum then adds just `exp(score - peak)`, which is at most 1, and is 0 outside the range.
bool isShareAlone(SweepOp sweep, mlir::Value term);

class SweepTerms {
public:
  /// The tile starts at `key`.
  SweepTerms(TileSpace &space, SweepOp sweep, int64_t tileKeys, Index key)
      : space(space), b(space.b), sweep(sweep), tileKeys(tileKeys), key(key) {}

  /// Returns the sweep's terms at each of the thread's places. `all` has the scores there: first
  /// all those that stand for `scores[0]`, and so on.
  llvm::SmallVector<Values> compute(mlir::ValueRange scores, llvm::ArrayRef<mlir::Value> all);
  /// Replaces each term whose key is outside its row's range by the fold's identity. Most tiles
  /// have no such term, and branch around this.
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
