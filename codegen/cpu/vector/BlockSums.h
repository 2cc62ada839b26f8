// The part of `opsmith-block-sums` that another pass needs before it cuts a sum's nest.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_BLOCKSUMS_H
#define OPSMITH_CODEGEN_CPU_VECTOR_BLOCKSUMS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// If the nest gives terms to a sum of floats, puts it in a loop over blocks of them.
void blockSum(NestOp nest);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_BLOCKSUMS_H
