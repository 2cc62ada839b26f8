// Cuts a long sum of floats into blocks, which keeps its rounding error small.
#ifndef OPSMITH_CODEGEN_COMMON_SUMBLOCKS_H
#define OPSMITH_CODEGEN_COMMON_SUMBLOCKS_H

#include "codegen/common/Folds.h"

namespace opsmith {

/// If the nest's own body has a `take` whose fold sums floats, returns that fold. Otherwise returns
/// null.
FoldOp findFloatSum(NestOp nest);

/// One block of a box of iterations. Blocks are numbered from 0, in row-major order.
struct BoxBlock {
  mlir::ValueRange begins, sizes;
  Index number, lastNumber;
};

/// Emits loops over a box's blocks. What depends on the extents alone is emitted by `early`.
void forEachBlock(IndexBuilder &builder, IndexBuilder &early, mlir::ValueRange extents,
                  mlir::ValueRange sizes, llvm::function_ref<void(const BoxBlock &)> body);

/// Moves the nest into a new fold like `fold`, and restricts it to one block. Returns the sums.
Values sumBlock(IndexBuilder &builder, NestOp nest, FoldOp fold, mlir::ValueRange begins,
                mlir::ValueRange sizes);

struct Blocking {
  mlir::Value terms; ///< About how many terms a block has.
  /// Emits code that leaves one block's sum in a slot.
  llvm::function_ref<void(mlir::ValueRange begins, mlir::ValueRange sizes, Index slot)> sum;
  /// Emits code that adds a slot to the one below it.
  llvm::function_ref<void(Index slot)> merge;
};

/// Emits a pairwise summation of a box's blocks: ((a + b) + (c + d)) + ... The blocks visit the box
/// in row-major order. Their sums wait in numbered *slots*, which the caller provides: n + 1 of
/// them for 2^n blocks. The total ends in slot 0, unless the box is empty.
void sumInBlocks(IndexBuilder &builder, IndexBuilder &early, mlir::ValueRange extents,
                 const Blocking &blocking);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_SUMBLOCKS_H
