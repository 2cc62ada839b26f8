// What the passes that build a call's entry have in common.
#ifndef OPSMITH_COMPILER_TRANSFORMS_ENTRY_H
#define OPSMITH_COMPILER_TRANSFORMS_ENTRY_H

#include "dialects/analysis/Statement.h"
#include "dialects/ir/IndexBuilder.h"

namespace opsmith {

/// Creates `func @name(%frame) -> i32` that returns success, outside any block.
mlir::func::FuncOp createEntry(mlir::Location location, const llvm::Twine &name);

/// Emits `refuse_if`. `blamed` has a bit for each parameter to describe.
void refuseIf(IndexBuilder &builder, mlir::Value condition, Refusal reason,
              const llvm::Twine &message, llvm::ArrayRef<mlir::Value> values, uint64_t blamed);

/// The condition that `opsmith-zero-size-paths` put the statement under, or true.
Index hasWork(IndexBuilder &builder, const Statement &statement);

/// Whether none of the statement's ranges is empty.
Index iterates(IndexBuilder &builder, const Statement &statement);

/// Calls `fill` where the statement's lists are seen one run at a time, if it has any.
void forEachRun(IndexBuilder &builder, const Statement &statement, bool isShared,
                llvm::function_ref<void()> fill);

/// Says that a kernel computes indices in this range.
void noteReach(IndexBuilder &builder, mlir::Value low, mlir::Value high);

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_ENTRY_H
