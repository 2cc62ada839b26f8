// Finds the f16 and bf16 values that may hold more digits than their dtype.
//
// Halves are computed in f32. So `add %a, %b : f16` has extra digits, which a comparison must round
// away first. A loaded value has none, and neither has the greatest of several loaded values.
#ifndef OPSMITH_COMPILER_SCALARS_UNROUNDED_H
#define OPSMITH_COMPILER_SCALARS_UNROUNDED_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// For a function of nests whose scalar ops are not yet lowered.
llvm::DenseSet<mlir::Value> findUnroundedHalves(mlir::Operation *function);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_UNROUNDED_H
