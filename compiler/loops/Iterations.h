// Describes the iterations of some axes: their number, and their places in a scratch.
//
// A pass that saves a value for each iteration of `%i = 1 to %m, %j < %n` makes a scratch with the
// *extents* `[%m - 1, %n]`. An iteration's element has the *positions* `[%i - 1, %j]`.
#ifndef OPSMITH_COMPILER_LOOPS_ITERATIONS_H
#define OPSMITH_COMPILER_LOOPS_ITERATIONS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

Exprs extentsOf(mlir::ValueRange axes);
/// In a copy of the axes' loop, pass the mapping from the axes to their copies.
Exprs positionsOf(mlir::ValueRange axes, const mlir::IRMapping &copies = {});

/// The number of an iteration over those axes, in row-major order.
Expr rowMajorPosition(mlir::ValueRange axes);
/// The reverse: emits the values that the axes have in the iteration of that number.
Values splitPosition(IndexBuilder &builder, Index position, mlir::ValueRange axes);

/// Whether the range of one of the axes depends on a value that is defined inside `scope`.
bool hasRaggedAxis(mlir::ValueRange axes, mlir::Operation *scope);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_ITERATIONS_H
