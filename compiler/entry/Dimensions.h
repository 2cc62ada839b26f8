// Emits the loops in which a call evaluates an expression for each dimension of a pack.
#ifndef OPSMITH_COMPILER_ENTRY_DIMENSIONS_H
#define OPSMITH_COMPILER_ENTRY_DIMENSIONS_H

#include "dialects/analysis/FrameLayout.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The slots of a pack, or of an `index<%pack>`, which is the def's argument at a position.
class PackSlots {
public:
  PackSlots(IndexBuilder &builder, const FrameLayout &layout, unsigned position)
      : b(builder), first(layout.ofSize(position)) {}

  mlir::Value getAddress() const;
  Index getRank() const;
  /// The size of a dimension, or the integer for it.
  Index load(Index dim) const;
  void store(Index dim, Index value) const;
  /// Emits a loop over the dimensions.
  void forEachDim(llvm::function_ref<void(Index dim)> body) const;

private:
  mlir::Value addressOfDim(Index dim) const;

  IndexBuilder &b;
  int64_t first;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_ENTRY_DIMENSIONS_H
