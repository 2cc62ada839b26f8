// Whether two ops of a source may change places.
#ifndef OPSMITH_COMPILER_REWRITING_EFFECTS_H
#define OPSMITH_COMPILER_REWRITING_EFFECTS_H

#include "compiler/rewriting/Elements.h"

namespace opsmith::rewriting {

/// What an op, with all that is in it, does to the tensors around it.
struct Effects {
  enum Kind : uint8_t { Reads = 1, Adds = 2, Writes = 4 };

  explicit Effects(mlir::Operation *op);
  bool commutesWith(const Effects &other) const;
  bool changes(mlir::Value tensor) const { return kinds.lookup(tensor) & ~Reads; }

  llvm::SmallMapVector<mlir::Value, unsigned, 8> kinds;
};

/// Whether the op could run after a later one of its block instead.
bool canMovePast(mlir::Operation *op, mlir::Operation *later);

} // namespace opsmith::rewriting

#endif // OPSMITH_COMPILER_REWRITING_EFFECTS_H
