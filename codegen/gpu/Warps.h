// Tells whether a warp should share the terms of a reduction.
#ifndef OPSMITH_CODEGEN_GPU_WARPS_H
#define OPSMITH_CODEGEN_GPU_WARPS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Emits a test that the nest's last axis has an iteration for each thread of a warp, and that the
/// warp's accesses along it would coalesce. A pack's are assumed to. If `isFarAllowed` is given and
/// true, they need not.
Index fillsAWarp(IndexBuilder &builder, NestOp nest, mlir::Value isFarAllowed = {});

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_WARPS_H
