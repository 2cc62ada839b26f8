// Builds the masks of accesses. A null mask is always true.
//
// A call's range checks cover only the iterations that the source runs. A pass that runs an access
// in other iterations too, as when it widens a ragged range, must mask it there.
#ifndef OPSMITH_COMPILER_LOOPS_MASKS_H
#define OPSMITH_COMPILER_LOOPS_MASKS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Emits `first and second`. If one of them is null, it returns the other.
mlir::Value joinMasks(IndexBuilder &builder, mlir::Value first, mlir::Value second);
/// The condition `low <= index < high`.
Expr isInRange(const Expr &index, const AxisRange &range);

/// Adds a condition to the mask of a read. The condition must be defined before the read.
void narrowMask(GetOp read, mlir::Value condition);
/// Masks a read where that subscript of it is out of range.
void maskOutside(ViewAccess read, const Subscript &subscript);
/// Emits the test that the subscripts are in range. It leaves out those that can be proved to be,
/// and is null if that leaves none.
mlir::Value guardUnsure(IndexBuilder &builder, llvm::ArrayRef<Subscript> subscripts);
/// Adds the test of `guardUnsure` to the mask of each read in the op.
void maskUnsureReads(mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_MASKS_H
