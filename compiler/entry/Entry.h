// What the passes that build a call's entry have in common.
//
// The *prologue* is the part of a def before its first statement. It holds every check that can
// refuse the arguments, and every request for memory, and it ends in `prepare`.
#ifndef OPSMITH_COMPILER_ENTRY_ENTRY_H
#define OPSMITH_COMPILER_ENTRY_ENTRY_H

#include "dialects/analysis/Bounds.h"
#include "dialects/analysis/Statement.h"

namespace opsmith {

/// Creates `func @name(%frame) -> i32` that returns success, outside any block.
mlir::func::FuncOp createEntry(mlir::Location location, const llvm::Twine &name);

/// The condition that `opsmith-zero-size-paths` put a statement under, or true.
Index hasWork(IndexBuilder &builder, mlir::Operation *statement);

/// Whether the caller gave the argument.
Index isPassed(IndexBuilder &builder, DefOp def, ParameterAttr parameter);

/// Emits `runs` over the lists whose bits are set, and calls `fill` in its body.
void buildRuns(IndexBuilder &builder, uint64_t lists, bool isShared,
               llvm::function_ref<void(RunsOp)> fill);
/// Calls `fill` where the statement's lists are seen one run at a time, and none of its ranges is
/// empty. For a statement without lists it just calls `fill` with null.
void forEachRun(IndexBuilder &builder, const Statement &statement, bool isShared,
                llvm::function_ref<void(RunsOp)> fill);

/// The op in the def's own block that holds `prepare`, or null.
mlir::Operation *findPrologueEnd(DefOp def);

/// Emits code at the end of the prologue, to run in the calls that may come to `op`. The code is
/// under each condition around `op` that the prologue can evaluate, and in a copy of its `runs`.
/// `fill` gets bounds over the axes of the loops around `op`, and of those in it.
void emitInPrologue(mlir::Operation *op, llvm::function_ref<void(IndexBuilder &, Bounds &)> fill);

} // namespace opsmith

#endif // OPSMITH_COMPILER_ENTRY_ENTRY_H
