// The signatures of the runtime's functions, as generated code sees them.
#ifndef OPSMITH_DIALECTS_NEST_RUNTIMEFUNCTIONS_H
#define OPSMITH_DIALECTS_NEST_RUNTIMEFUNCTIONS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The type of `opsmith_rt_` + `name`, derived from its C prototype. For example,
/// `int32_t opsmith_rt_streams(int64_t *frame, int64_t bytes)` is `(!llvm.ptr, index) -> i32`.
/// Returns null if the runtime lists no such function, or if it takes a variable number of
/// arguments.
mlir::FunctionType findRuntimeFunction(mlir::MLIRContext *context, llvm::StringRef name);

/// The status with which the runtime ends a call for that reason.
int32_t statusOf(Refusal reason);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_NEST_RUNTIMEFUNCTIONS_H
