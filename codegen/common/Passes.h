#ifndef OPSMITH_CODEGEN_COMMON_PASSES_H
#define OPSMITH_CODEGEN_COMMON_PASSES_H

#include "codegen/common/Queries.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/common/Passes.h.inc"

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_PASSES_H
