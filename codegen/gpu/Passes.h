#ifndef OPSMITH_CODEGEN_GPU_PASSES_H
#define OPSMITH_CODEGEN_GPU_PASSES_H

#include "codegen/common/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/gpu/Passes.h.inc"

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_PASSES_H
