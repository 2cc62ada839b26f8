#ifndef OPSMITH_CODEGEN_GPU_LAUNCHES_H
#define OPSMITH_CODEGEN_GPU_LAUNCHES_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Emits the words that describe a launch's kernel to the runtime: see runtime/cuda/kernel.h.
mlir::Value describeKernel(IndexBuilder &builder, LaunchOp launch, int64_t number);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_LAUNCHES_H
