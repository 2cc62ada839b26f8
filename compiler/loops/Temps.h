// Where temps live. Each is dense and row-major.
//
// A def's temp is an area of the call's scratch. A `for`'s is in the scratch of the thread that
// runs the iteration, except on a GPU, where it is an area with a slice for each iteration.
#ifndef OPSMITH_COMPILER_LOOPS_TEMPS_H
#define OPSMITH_COMPILER_LOOPS_TEMPS_H

#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Statement.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// A temp keeps halves as f32, so that fusing it away changes no result.
mlir::Type storedType(ParameterAttr tensor);

/// All in bytes.
struct TempPlace {
  mlir::Value base; ///< Null for a thread's scratch.
  mlir::Value start;
  llvm::SmallVector<mlir::Value> strides, packStrides;
  llvm::SmallDenseMap<unsigned, mlir::Value> steps; ///< Along the axes of the `for`.
};

TempPlace placeTemp(IndexBuilder &builder, const Statement &statement, const FrameLayout &layout,
                    ParameterAttr temp, bool isOnGpu);

/// Asks for the memory of the temps that the statement uses. The statement has work.
void reserveTemps(IndexBuilder &builder, const Statement &statement, bool isOnGpu);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_TEMPS_H
