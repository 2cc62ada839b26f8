// Emits accesses to raw memory. The runtime and generated code exchange arrays of 64-bit *words*,
// whose layouts are in runtime/generated.h.
#ifndef OPSMITH_CODEGEN_COMMON_MEMORY_H
#define OPSMITH_CODEGEN_COMMON_MEMORY_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

constexpr int64_t wordBytes = sizeof(int64_t), lineBytes = 64;

/// Stack space that is private to the thread which runs the builder's insertion point.
mlir::Value allocateWords(IndexBuilder &builder, int64_t count, unsigned alignment = 8);

/// The type in which a buffer stores a value: i64 for an index, i8 for an i1, and else its own.
mlir::Type storedAs(mlir::Type type);

Index loadWord(IndexBuilder &builder, mlir::Value base, int64_t number);
/// Stores an index, a pointer, or a scalar in the first bytes of the word.
void storeWord(IndexBuilder &builder, mlir::Value base, int64_t number, mlir::Value value);
mlir::Value wordAddress(IndexBuilder &builder, mlir::Value base, int64_t number);

/// The strides that a pack has in a row-major array whose elements are `unit` apart.
mlir::Value denseStrides(IndexBuilder &builder, mlir::Value pack, mlir::Value unit);
/// The number of iterations of an axis, which may be a pack, or of several axes together.
Index countOf(IndexBuilder &builder, mlir::Value extent);
Index countOf(IndexBuilder &builder, mlir::ValueRange extents);

/// The bits that the numbers from 0 to `greatest` need, as an index.
Index bitWidthOf(IndexBuilder &builder, mlir::Value greatest);

/// Loads the word of the runtime's plan that a result of a `plan` op stands for: the element count,
/// or one cursor's step.
Index loadPlanned(IndexBuilder &builder, mlir::Value plan, mlir::OpResult result);

/// The extent of one of a plan's rows, which are numbered from the innermost.
Index loadPlannedExtent(IndexBuilder &builder, PlanOp plan, int64_t row);

/// Adds a private constant to a module, under a name like `name`.
mlir::LLVM::GlobalOp defineBytes(mlir::SymbolTable &symbols, llvm::StringRef name,
                                 llvm::StringRef bytes);

/// Emits `base + offset`, which may lie outside any object. Vector offsets give vector pointers.
mlir::Value addBytes(IndexBuilder &builder, mlir::Value base, mlir::Value offset);
Index addressOf(IndexBuilder &builder, mlir::Value pointer);
/// Prefetches a cache line for reading. The address need not be valid.
void prefetch(IndexBuilder &builder, mlir::Value address);

/// Replaces the `item` by a load from `table`, which is its table, perhaps cast to an address
/// space.
void lowerItem(ItemOp item, mlir::Value table);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_MEMORY_H
