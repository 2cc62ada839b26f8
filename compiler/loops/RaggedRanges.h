// Makes the contractions of a block of rows rectangular, where their ranges depend on the row.
#ifndef OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H
#define OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The `contract`s of a root that could be tiled, but for a range that depends on the row.
llvm::SmallVector<ContractOp> findRaggedContractions(LoopOp root);

/// Makes each of `findRaggedContractions` rectangular. `block` is a root in a loop of tasks.
void straightenRanges(LoopOp block);

/// Emits, before the block, the loop that finds the hull of a ragged axis in it. The length of the
/// range has the form `min(loaded, bound)`, so that scratch can be reserved for it.
AxisRange measureHull(LoopOp block, mlir::Value axis);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_RAGGEDRANGES_H
