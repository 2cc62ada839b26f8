// Helpers that match and emit a `fold`.
#ifndef OPSMITH_CODEGEN_COMMON_FOLDS_H
#define OPSMITH_CODEGEN_COMMON_FOLDS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Emits the fold's combiner, for scalars or for vectors. A product that is added is fused.
Values applyCombiner(IndexBuilder &builder, FoldOp fold, mlir::ValueRange lhs,
                     mlir::ValueRange rhs);

/// Emits a fold with the identities and the combiner of `model`, whose body `fill` emits. Its
/// values are vectors of length `lanes`, or scalars if that is 0.
Values foldLike(IndexBuilder &builder, FoldOp model, int64_t lanes,
                llvm::function_ref<void()> fill);

/// Store and load a fold's values. Each value has its own buffer, and all use the same offset.
void writeEach(IndexBuilder &builder, mlir::ValueRange values, mlir::ValueRange buffers,
               mlir::Value offset);
Values readEach(IndexBuilder &builder, FoldOp fold, mlir::ValueRange buffers, mlir::Value offset);

/// The nest that is all of the fold's body, or null.
NestOp nestOf(FoldOp fold);
/// The `take` in the nest's own body, or null.
TakeOp takeOf(NestOp nest);
/// Whether the combiner adds floats, so that rounding errors grow with the number of terms.
bool sumsFloats(FoldOp fold);

/// Whether the op only computes, reads or writes, and so can be copied to another nest.
bool isPlain(mlir::Operation &op);
/// Whether an inner nest has the same extents and steps in every iteration of the outer one, and
/// starts at that one's cursors.
bool isRegular(NestOp inner, NestOp outer);
/// Matches a simple reduction: a nest that is not ordered, whose body is plain ops and one fold,
/// around a regular nest that writes nothing. Returns that fold, or null.
FoldOp findOnlyFold(NestOp nest);

/// Moves each fold's identities out of all nests, and also the ops of its combiner that depend on
/// neither its arguments nor a cursor. A later pass may then copy the combiner, or use an identity,
/// anywhere in a nest.
void hoistFoldInvariants(mlir::Operation *function);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_FOLDS_H
