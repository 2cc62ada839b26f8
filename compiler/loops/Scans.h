// The arithmetic of a scan, and the combiners that it shares with reductions.
#ifndef OPSMITH_COMPILER_LOOPS_SCANS_H
#define OPSMITH_COMPILER_LOOPS_SCANS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Copies the `combine` region of a reduction or a scan. The copy gives the identity, and not NaN,
/// for two identities.
void copyCombiner(ReduceOp reduce, mlir::Region &copy);

/// Emits the values that a scan's loop carries into its first iteration.
Values startScan(IndexBuilder &builder, ReduceOp scan);
/// Adds one iteration's terms to the carried `state`, and returns the scan's results there. If it
/// `marksTerms`, each passes through a `scan_term`.
Values advanceScan(IndexBuilder &builder, ReduceOp scan, Values &state, mlir::ValueRange terms,
                   bool marksTerms);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_SCANS_H
