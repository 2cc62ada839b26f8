// Edits that restructure a nest. Only those that say so accept a nest with a pack axis.
#ifndef OPSMITH_CODEGEN_COMMON_NESTEDITING_H
#define OPSMITH_CODEGEN_COMMON_NESTEDITING_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The three axes of the nest that runs a walk's block, outermost first.
enum : uint8_t { Planes, Rows, Columns };

/// Moves the first `count` axes to a new nest around this one.
void peelOuterAxes(NestOp nest, unsigned count);

/// Restricts an axis to `extent` iterations from `begin`.
void sliceAxis(NestOp nest, unsigned axis, mlir::Value begin, mlir::Value extent);

/// Puts the nest in a loop over strips of an axis, each of at most `size` > 0 iterations.
void stripMine(NestOp nest, unsigned axis, mlir::Value size);

/// Puts the nest in loops over boxes of at most `capacity` iterations. A box takes the last axes
/// whole as far as they fit, so the iterations still run in row-major order.
void stripMineAll(NestOp nest, int64_t capacity);

/// Adds a first axis, along which no cursor moves yet. The nest may have packs.
void prependAxis(NestOp nest, mlir::Value extent);

/// The trip count of an axis's loop. For the shape [2^62, 0], an outer loop over the pack would
/// spin for years and do nothing. So the count of a leading pack is 0 if another extent is 0 and is
/// already defined at the builder's insertion point.
mlir::Value tripCount(IndexBuilder &builder, NestOp nest, unsigned axis);
/// Replaces each pack axis by a plain axis over the pack's elements. The body then gets each
/// cursor's offset from a `pack_offset`.
void flattenPacks(NestOp nest);

/// Erases the cursors that the body does not use. The nest may have packs.
void eraseUnusedCursors(NestOp nest);
/// Erases every op of `kept`'s block that `kept` does not need, even one that writes.
void eraseAllBut(mlir::Operation *kept);

/// Whether a cursor is known to have stride 0 along an axis, or along all the dimensions of a pack.
bool isZeroStep(mlir::Value step);

/// Moves the op to the builder's insertion point.
void moveHere(IndexBuilder &builder, mlir::Operation *op);
/// Moves the op's body to the builder's insertion point.
void inlineBody(mlir::OpBuilder &builder, mlir::Operation *op, mlir::ValueRange arguments);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_NESTEDITING_H
