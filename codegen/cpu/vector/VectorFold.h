// Vector code for a row that gives its values to a fold.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H
#define OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Emits it before the nest, which has one axis and `lanes`.
void emitVectorFold(NestOp row);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_VECTORFOLD_H
