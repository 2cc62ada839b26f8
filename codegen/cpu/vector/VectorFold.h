// Vector code for a row that gives its values to a fold.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H
#define OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H

#include "codegen/cpu/Target.h"
#include "dialects/support/Ops.h"

namespace opsmith {

/// Emits it before the nest, which has `lanes`. `isolateRow` leaves a nest with its last axis
/// alone.
void emitVectorFold(NestOp nest, const CpuTarget &target,
                    llvm::function_ref<NestOp(NestOp)> isolateRow);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H
