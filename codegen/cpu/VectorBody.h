// Emits the body of a nest for several iterations at once.
#ifndef OPSMITH_CODEGEN_CPU_VECTORBODY_H
#define OPSMITH_CODEGEN_CPU_VECTORBODY_H

#include "dialects/ir/IndexBuilder.h"

namespace opsmith {

/// Emits `lanes` iterations from `first` of a nest with one axis. If `count` is not null, only the
/// lanes below it touch memory. `nontemporal` applies to the write that is marked as streaming.
void emitVectorBody(IndexBuilder &builder, NestOp nest, mlir::Value first, mlir::Value count,
                    bool nontemporal = false);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTORBODY_H
