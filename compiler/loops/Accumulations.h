// An *accumulation* is a parallel loop over some rows, whose body ends in a scatter that adds to a
// tensor which the rows share. It exists only between two steps of `opsmith-split-accumulations`.
#ifndef OPSMITH_COMPILER_LOOPS_ACCUMULATIONS_H
#define OPSMITH_COMPILER_LOOPS_ACCUMULATIONS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The `unordered` loop that is the root's whole body, or null. `opsmith-form-loops` makes one for
/// a `for` whose iterations add to a tensor that they share.
LoopOp findUnorderedLoop(LoopOp root);

/// Whether each subscript of the update is an axis inside `scope`, or is the same throughout it.
/// Each element's values can then be summed as a reduction.
bool hasAxesAsSubscripts(UpdateOp update, mlir::Operation *scope);

/// Replaces an accumulation by loops that sum over its rows. Returns false, and changes nothing, if
/// its rows must run one after another. `isBlock` says that it stands in a task on a CPU.
bool sumOverRows(LoopOp rows, bool isBlock);
/// Like `sumOverRows`, for a GPU and a scatter with one ragged range, whose subscripts may be
/// computed. See RaggedScatters.cpp.
bool sumOverOwners(LoopOp rows);

/// The update that ends the scatter which ends the rows' body, or null.
UpdateOp findFinalUpdate(LoopOp rows);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_ACCUMULATIONS_H
