// Ways to restructure a nest that keep its meaning. None accepts a pack.
#ifndef OPSMITH_CODEGEN_CPU_NESTEDITING_H
#define OPSMITH_CODEGEN_CPU_NESTEDITING_H

#include "dialects/ir/IndexBuilder.h"

namespace opsmith {

/// Moves the first `count` axes to a new nest around this one.
void peelOuterAxes(NestOp nest, unsigned count);

/// Restricts an axis to `extent` iterations from `begin`.
void sliceAxis(NestOp nest, unsigned axis, mlir::Value begin, mlir::Value extent);

/// Puts the nest in a loop over pieces of an axis, each of at most `size` > 0 iterations.
void stripMine(NestOp nest, unsigned axis, mlir::Value size);

/// Moves the op to the builder's insertion point.
void moveHere(IndexBuilder &builder, mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_NESTEDITING_H
