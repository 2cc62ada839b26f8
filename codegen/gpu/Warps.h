// The instructions by which the threads of a warp work together.
#ifndef OPSMITH_CODEGEN_GPU_WARPS_H
#define OPSMITH_CODEGEN_GPU_WARPS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Emits a test that the nest's last axis has an iteration for each thread of a warp, and that the
/// warp's accesses along it would coalesce. A pack's are assumed to. If `isFarAllowed` is given and
/// true, they need not.
Index fillsAWarp(IndexBuilder &builder, NestOp nest, mlir::Value isFarAllowed = {});

/// Calls the intrinsic "llvm.nvvm." + `name`. `result` is null if it returns nothing.
mlir::Value callNvvm(IndexBuilder &builder, const llvm::Twine &name, mlir::ValueRange operands,
                     mlir::Type result = {});
/// Emits `base + offset` as a pointer into one of NVVM's address spaces.
mlir::Value addressIn(IndexBuilder &builder, unsigned space, mlir::Value base, mlir::Value offset);

/// All 32 threads must reach each of the following together.
Index laneInWarp(IndexBuilder &builder);
/// A butterfly shuffle: returns `value` as the thread in lane `own lane ^ distance` has it.
mlir::Value exchangeAcross(IndexBuilder &builder, mlir::Value value, int32_t distance);
/// Returns `value` as the thread in `lane` has it.
mlir::Value exchangeFrom(IndexBuilder &builder, mlir::Value value, Index lane);
/// Combines a value over each group of `width` neighbouring threads. The combiner must commute.
mlir::Value combineInWarp(IndexBuilder &builder, mlir::Value value, int32_t width,
                          llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> combine);
/// An inclusive scan over the warp. `combine` gets the lower lanes' values first. A later lane's
/// result is built from an earlier one's, so a sum of non-negative floats never decreases.
Values scanInWarp(IndexBuilder &builder, Values values,
                  llvm::function_ref<Values(mlir::ValueRange, mlir::ValueRange)> combine);
/// A bit for each lane that passes the same i32.
Index lanesWithSame(IndexBuilder &builder, mlir::Value value);
Index holdsInAnyLane(IndexBuilder &builder, mlir::Value condition);
/// Waits for the warp's other threads, and for what they have written.
mlir::Operation *synchronizeWarp(IndexBuilder &builder);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_WARPS_H
