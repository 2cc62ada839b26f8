// Unroll and jam: emits several independent iterations of a body side by side.
#ifndef OPSMITH_COMPILER_LOOPS_JAMMING_H
#define OPSMITH_COMPILER_LOOPS_JAMMING_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// Emits each op of the block, but its terminator, for all of the copies before the next op. An op
/// that is the same in all of them is emitted once. So is a loop whose ranges are the same, which
/// then has each copy's results.
void jam(IndexBuilder &builder, mlir::Block &block, llvm::MutableArrayRef<mlir::IRMapping> copies);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_JAMMING_H
