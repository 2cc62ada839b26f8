// What the runtime must know of a GPU kernel's indices, and the loops that a kernel cannot run.
#ifndef OPSMITH_COMPILER_LOOPS_KERNELLIMITS_H
#define OPSMITH_COMPILER_LOOPS_KERNELLIMITS_H

#include "dialects/analysis/Bounds.h"

namespace opsmith {

/// Tells the runtime that a kernel computes indices between the two, so that it can choose between
/// the kernel's 32-bit and 64-bit versions.
void noteReach(IndexBuilder &builder, mlir::Value low, mlir::Value high);

/// For axes that one thread loops over: notes how far it counts, and refuses a pack whose table
/// would not fit in the kernel's parameters. The builder inserts into the prologue.
void checkThreadLoop(IndexBuilder &builder, Bounds &bounds, mlir::ValueRange axes,
                     llvm::StringRef action);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_KERNELLIMITS_H
