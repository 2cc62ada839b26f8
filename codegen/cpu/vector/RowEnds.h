// How vector code handles the part of a row that does not fill a whole vector.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_ROWENDS_H
#define OPSMITH_CODEGEN_CPU_VECTOR_ROWENDS_H

#include "codegen/cpu/Target.h"
#include "dialects/support/Ops.h"

namespace opsmith {

enum class RowEnd : uint8_t {
  Masked,     ///< One more vector, whose lanes past the row's end are masked off.
  Overlapped, ///< One more vector, moved back so that it ends with the row.
  Scalar
};

/// Both of these take a nest that has `lanes`.
RowEnd chooseRowEnd(NestOp nest, const CpuTarget &target);
/// A row with fewer iterations than this runs as scalar code.
int64_t shortestVectorRow(NestOp nest, const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_ROWENDS_H
