// What the passes that build a call's entry have in common.
#ifndef OPSMITH_COMPILER_ENTRY_ENTRY_H
#define OPSMITH_COMPILER_ENTRY_ENTRY_H

#include "dialects/analysis/Statement.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Creates `func @name(%frame) -> i32` that returns success, outside any block.
mlir::func::FuncOp createEntry(mlir::Location location, const llvm::Twine &name);

/// Emits `refuse_if`. `blamed` has a bit for each parameter to describe.
void refuseIf(IndexBuilder &builder, mlir::Value condition, Refusal reason,
              const llvm::Twine &message, llvm::ArrayRef<mlir::Value> values, uint64_t blamed);

/// The condition that `opsmith-zero-size-paths` put the statement under, or true.
Index hasWork(IndexBuilder &builder, const Statement &statement);

/// Whether the caller gave the argument.
Index isPassed(IndexBuilder &builder, DefOp def, ParameterAttr parameter);

/// False in a GPU call that must not wait for a kernel's verdict.
Index mayCheckData(IndexBuilder &builder, bool isOnGpu);

/// Whether none of the statement's ranges is empty, nor any on the way to a scope in it.
Index iterates(IndexBuilder &builder, const Statement &statement, mlir::Operation *scope = nullptr);

/// Calls `fill` where the statement's lists are seen one run at a time, if it has any.
void forEachRun(IndexBuilder &builder, const Statement &statement, bool isShared,
                llvm::function_ref<void()> fill);

/// Says that a kernel computes indices in this range.
void noteReach(IndexBuilder &builder, mlir::Value low, mlir::Value high);

/// Notes how far a GPU's thread counts as it loops over the axes, and refuses a pack whose table
/// would not fit in a kernel's parameters.
void checkKernelLoops(IndexBuilder &builder, const Statement &statement,
                      llvm::ArrayRef<unsigned> axes);

} // namespace opsmith

#endif // OPSMITH_COMPILER_ENTRY_ENTRY_H
