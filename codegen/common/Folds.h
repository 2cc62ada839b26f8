// Ways to emit parts of a `fold`.
#ifndef OPSMITH_CODEGEN_COMMON_FOLDS_H
#define OPSMITH_CODEGEN_COMMON_FOLDS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Emits the fold's combiner, for scalars or for vectors. A product that is added is fused.
Values applyCombiner(IndexBuilder &builder, FoldOp fold, mlir::ValueRange lhs,
                     mlir::ValueRange rhs);

/// Emits a fold that combines as `model` does, with `lanes` of each value unless that is 0.
Values foldLike(IndexBuilder &builder, FoldOp model, int64_t lanes,
                llvm::function_ref<void()> fill);

/// Each of a fold's values has a buffer of its own, and the same offset in it.
void writeEach(IndexBuilder &builder, mlir::ValueRange values, mlir::ValueRange buffers,
               mlir::Value offset);
Values readEach(IndexBuilder &builder, FoldOp fold, mlir::ValueRange buffers, mlir::Value offset);

/// The nest that is all of the fold's body, or null.
NestOp nestOf(FoldOp fold);
/// The `take` in the nest's own body, or null.
TakeOp takeOf(NestOp nest);
/// Whether the last axis has a term for each thread of a warp, and unless `isFarAllowed` they are
/// neighbours. Those of a pack count as neighbours.
Index fillsAWarp(IndexBuilder &builder, NestOp nest, mlir::Value isFarAllowed = {});
/// Whether its rounding errors add up.
bool sumsFloats(FoldOp fold);

/// Whether the op only computes, reads or writes, and so can be copied to another nest.
bool isPlain(mlir::Operation &op);
/// Whether an inner nest has the same extents and steps in every iteration of the outer one, and
/// starts at that one's cursors.
bool isRegular(NestOp inner, NestOp outer);
/// The fold, if the nest holds just one, around a regular nest, and all else in the two is plain.
FoldOp findOnlyFold(NestOp nest);

/// A block of a box. They are numbered from 0.
struct BoxBlock {
  mlir::ValueRange begins, sizes;
  Index number, lastNumber;
};
/// Emits loops over a box's blocks. What depends on the extents alone is emitted by `early`.
void forEachBlock(IndexBuilder &builder, IndexBuilder &early, mlir::ValueRange extents,
                  mlir::ValueRange sizes, llvm::function_ref<void(const BoxBlock &)> body);

/// Adds the sums of a box's blocks, of about `terms` points each, in pairs, then the pairs' in
/// pairs, and so on. `sum` leaves a block's in a slot, and `merge` adds a slot to the one below.
/// The total ends in slot 0, unless the box is empty. 2^n blocks use n + 1 slots.
struct Blocking {
  mlir::Value terms;
  llvm::function_ref<void(mlir::ValueRange begins, mlir::ValueRange sizes, Index slot)> sum;
  llvm::function_ref<void(Index slot)> merge;
};
void sumInBlocks(IndexBuilder &builder, IndexBuilder &early, mlir::ValueRange extents,
                 const Blocking &blocking);

/// Moves what the folds start from, and what their combiners compute from the op's scalars alone,
/// out of all nests. A later pass may then copy a combiner or use an identity anywhere in a nest.
void hoistFoldInvariants(mlir::Operation *function);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_FOLDS_H
