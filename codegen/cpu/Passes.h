#ifndef OPSMITH_CODEGEN_CPU_PASSES_H
#define OPSMITH_CODEGEN_CPU_PASSES_H

#include "codegen/common/Passes.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opsmith {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/cpu/Passes.h.inc"

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_PASSES_H
