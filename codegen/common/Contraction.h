// A contraction as the back ends see it: a nest around one fold, whose `take` names two factors.
//
// The loop level has found it, and has sorted the nest's axes into batch, rows and columns. The
// axes of the inner nest are its depth. A factor may be any expression, and so may what is done
// with the sum.
#ifndef OPSMITH_CODEGEN_COMMON_CONTRACTION_H
#define OPSMITH_CODEGEN_COMMON_CONTRACTION_H

#include "codegen/common/Folds.h"
#include "runtime/generated.h"

namespace opsmith {

struct Contraction {
  /// A cursor, followed through the nests. In a matmul, the inner nest's cursor for `a[i, k]`
  /// starts at the outer nest's cursor for row `i`. The two make one `Cursor`, with steps along
  /// both `i` and `k`.
  struct Cursor {
    mlir::Value value, start;
    Values steps; ///< By axis. One that is null is 0.
    CursorAttr outerFacts, innerFacts;

    bool movesAlong(unsigned axis) const;
  };

  NestOp nest;
  FoldOp fold;
  Values left, right; ///< The factors' parts. The left one does not move along the columns.
  Values extents;     ///< Of the outer axes, and then the inner ones.
  llvm::SmallVector<Cursor> cursors; ///< The first is the output's.
  /// The axes of each group. In a sweep, the depth of each score is one more group.
  llvm::SmallVector<llvm::SmallVector<unsigned>, GROUPS> groups;
  mlir::Type half; ///< The dtype of the sum if that is f16 or bf16, and else null.

  Values extentsOf(int group) const;
  /// The value's place in `cursors`, if it is one of them.
  std::optional<unsigned> findCursor(mlir::Value value) const;
  /// The cursors that the values depend on, in order.
  llvm::SmallVector<unsigned> cursorsOf(mlir::ValueRange values) const;
  mlir::Type getPartType() const { return left[0].getType(); }
};

/// Fills in all but the factors and `half`, from the nest around the fold and the nests in it.
/// `outerGroups` has the group of each axis of the outer nest.
Contraction describeAxes(FoldOp fold, llvm::ArrayRef<int32_t> outerGroups);

/// Returns the contractions in a module, and removes the factors and the groups from each `take`.
/// What remains is an ordinary reduction, which serves the calls that are too small for tiles.
llvm::SmallVector<Contraction, 0> claimContractions(mlir::Operation *module);

/// Whether a CPU tiles a contraction whose groups have these element counts.
Index isWorthTiling(IndexBuilder &builder, mlir::ValueRange counts);

/// Emits `sum + x * y` for scalars or for vectors.
mlir::Value multiplyAdd(IndexBuilder &builder, mlir::Value x, mlir::Value y, mlir::Value sum);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_CONTRACTION_H
