// Emits the body of a nest for several iterations at once.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_VECTORBODY_H
#define OPSMITH_CODEGEN_CPU_VECTOR_VECTORBODY_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Neighbouring iterations of a nest with one axis.
struct Iterations {
  int64_t lanes;
  mlir::Value first;
  mlir::Value count = {};    ///< If not null, only the lanes below it touch memory or a fold.
  bool nontemporal = false;  ///< Applies to the write that is marked as streaming.
  mlir::Value repeated = {}; ///< If not null, the lanes below it give a fold nothing.
  bool prefetches = true;
};

/// Returns the writes that it emitted.
llvm::SmallVector<WriteOp> emitVectorBody(IndexBuilder &builder, NestOp nest,
                                          Iterations iterations);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_VECTORBODY_H
