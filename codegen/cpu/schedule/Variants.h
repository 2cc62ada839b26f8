// The steps that a nest's cursors have along its last axis in the common layouts.
#ifndef OPSMITH_CODEGEN_CPU_SCHEDULE_VARIANTS_H
#define OPSMITH_CODEGEN_CPU_SCHEDULE_VARIANTS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// A step for each cursor. One that is absent may have any value.
using Variant = llvm::SmallVector<KnownStep>;

/// The steps if all tensors are row-major, and each stride parameter has this value. A step that
/// vector code gains nothing from knowing is left open: that of an index which is only computed
/// with, and a stride too large for shuffles.
Variant rowMajor(NestOp nest, int64_t parameter);

/// The steps for a layout whose dense axis is one that no index depends on, such as the channels of
/// a channels-last image, or is the last before a trailing pack. Absent if there is no such axis
/// before the last. `steps` are those that the nest had before it was planned.
std::optional<Variant> alongUnindexedAxis(NestOp nest, mlir::ValueRange steps);

/// The tensor that the cursor addresses, from the cursor's name. It is empty if there is none.
llvm::StringRef tensorOf(mlir::BlockArgument cursor);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_SCHEDULE_VARIANTS_H
