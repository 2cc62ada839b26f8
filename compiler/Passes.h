#ifndef OPSMITH_COMPILER_PASSES_H
#define OPSMITH_COMPILER_PASSES_H

#include "dialects/support/Ops.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/Pass.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Passes.h.inc"

/// Returns the def's `name.solve` function, outside any block.
mlir::func::FuncOp deriveSolver(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_PASSES_H
