// Splits a loop, so that each contraction in it stands alone in a parallel loop and can be tiled.
#ifndef OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H
#define OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Replaces the root by a sequence of roots, which pass values on through new scratch.
void distribute(LoopOp root);

/// Computes a reduction beforehand if it is the same along an axis around it, as the sum is along
/// `%i` in `%out[%b, %i] = %x[%b, %i] / sum(%x[%b, %j] for %j < %n)`.
void hoistRepeatedReductions(LoopOp root);

/// Replaces a root by one for each loop in its body. A map's axes join those of the root.
void separateLoops(LoopOp root);

/// Whether `distribute` could need scratch that is much larger than the root's outputs. It could if
/// an iteration has scratch of its own, or a contraction is inside a reduction or a scatter, or
/// holds a loop.
bool needsBlocks(LoopOp root);

/// Moves a scratch out of the loop whose body holds it. It gains a leading dimension for each axis.
void expandScratch(ScratchOp scratch);

/// Replaces a parallel loop by copies that each run a part of its body. A loop in the body gets a
/// copy to itself if it holds a contraction, or if `mustStandAlone` says so.
llvm::SmallVector<LoopOp>
splitLoop(LoopOp loop, llvm::function_ref<bool(mlir::Operation *)> mustStandAlone = nullptr);

/// Replaces a root and the loop that ends its body by one loop over the axes of both.
LoopOp collapse(LoopOp outer, LoopOp inner);

/// Runs a new root only if none of the axes is empty.
void skipIfEmpty(LoopOp root, mlir::ValueRange axes);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_DISTRIBUTION_H
