// Sorts the axes around a contraction.
//
// In `sum(%a[%e, %i, %p] * %b[%e, %p, %j] for %p)`, only the left factor depends on `%i`, and only
// the right one on `%j`. Those axes are the contraction's *rows* and *columns*. `%p` is its
// *depth*, and `%e` its *batch*. A factor may be any expression.
#ifndef OPSMITH_COMPILER_LOOPS_CONTRACTIONS_H
#define OPSMITH_COMPILER_LOOPS_CONTRACTIONS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The axes from the root down to a `contract`. The last of the rows comes before the last of the
/// columns, since vectors run along the columns and an output is likely to be dense along its last
/// axis.
struct AxisGroups {
  Values batch, rows, columns;
  bool isSwapped; ///< The rows move the second factor.
};

/// Whether the ranges of a contraction may depend on the root's axes, as in causal attention. A
/// block of rows can make such ranges rectangular: see RaggedRanges.h.
enum class Ranges : uint8_t { Rectangular, ByRow };

/// Sorts the axes around the contraction. Returns nothing if it has no rows or no columns, or if
/// `findRectangularAxes` refuses it.
std::optional<AxisGroups> groupAxes(ContractOp contract, Ranges ranges = Ranges::Rectangular);
/// The `contract`s in an op that have such groups, outer ones first.
llvm::SmallVector<ContractOp> contractionsIn(mlir::Operation *op,
                                             Ranges ranges = Ranges::Rectangular);
/// Like `groupAxes`, but only for a contraction that the back ends can tile: one that is the only
/// loop in a parallel root.
std::optional<AxisGroups> findTiledGroups(ContractOp contract);

/// The axes around the op along which a loop may be rearranged, or null if a loop there carries
/// values or has a range that depends on an axis, or if there are too many for one loop.
std::optional<Values> findRectangularAxes(mlir::Operation *op, Ranges ranges = Ranges::Rectangular);
/// Whether the axis's range can be worked out from the root's axes before the root runs, and the
/// sizes bound it.
bool isKnownByRow(mlir::Value axis, LoopOp root);
/// The axes that pick a pointer from a table, which can only be a batch.
llvm::DenseSet<mlir::Value> findTableAxes(LoopOp root);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_CONTRACTIONS_H
