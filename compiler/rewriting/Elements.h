// Questions about the accesses of a def that is being rewritten, and so need not verify.
#ifndef OPSMITH_COMPILER_REWRITING_ELEMENTS_H
#define OPSMITH_COMPILER_REWRITING_ELEMENTS_H

#include "dialects/analysis/Axes.h"
#include "dialects/analysis/Subscripts.h"
#include "dialects/support/Walks.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith::rewriting {

/// What a `load`, a `store` or a `scatter` accesses.
struct Element {
  mlir::Value tensor;
  Exprs indices;
  mlir::Value condition = {};
  bool isGuarded = false; ///< It has an `else`.

  static Element of(mlir::Operation *access);
  static bool hasOne(mlir::Operation *op) { return llvm::isa<LoadOp, StoreOp, ScatterOp>(op); }
  /// Makes the op access this element. Its condition and its `else` stay.
  void assignTo(mlir::Operation *access) const;
  Element in(const mlir::IRMapping &copies) const;

  Subscripts getSubscripts() const;
  /// Whether each subscript is an axis over its whole dimension, and so cannot be out of range.
  bool spans() const;
  /// Whether the two differ in a constant subscript.
  bool isApartFrom(const Element &other) const;
  bool operator==(const Element &) const = default;
};

Expr substitute(const Expr &expr, const mlir::IRMapping &copies);

DefOp defOf(mlir::Value value);
/// The tensor's dimensions. `broadcast *%batch` is returned as `*%batch`.
Exprs dimsOf(mlir::Value tensor);
/// The number of items of a list, or null.
Expr lengthOf(mlir::Value tensor);
/// The dtype of a tensor's elements, or of a scalar.
mlir::Type elementTypeOf(mlir::Value value);
/// Whether that may be a float or a complex dtype.
bool mayBeInexact(mlir::Value value);
/// The name that the source gave to a tensor or a value, or else "value".
std::string nameOf(mlir::Value value);

/// Whether the op is an *accumulation*: a scatter by `add` without `from`.
bool isAccumulation(mlir::Operation *op);
/// Whether the op is a function such as `exp`, which is costly and is not rounded exactly.
bool isElementary(mlir::Operation *op);
inline bool isExtreme(Combiner combiner) {
  return combiner == Combiner::Min || combiner == Combiner::Max;
}
bool writesTo(mlir::Operation *user, mlir::Value tensor);
bool readsFrom(mlir::Operation *user, mlir::Value tensor);
/// Whether the op, or one in it, writes any tensor.
bool hasWrite(mlir::Operation *op);
/// Whether the op, or one in it, runs over the items of a list.
bool usesItems(mlir::Operation *op);

/// The op in the def's own block that holds this op. It may be the op itself.
mlir::Operation *outermostStatementOf(mlir::Operation *op);
/// The statements and reductions around an op that lie inside the tensor's block, innermost first.
llvm::SmallVector<mlir::Operation *> scopesAround(mlir::Operation *op, mlir::Value tensor);
/// The users of a tensor inside a scope, in no particular order.
llvm::SmallVector<mlir::Operation *> usersIn(mlir::Operation *scope, mlir::Value tensor);
/// The same in the order in which they run, which takes a walk of the whole scope.
llvm::SmallVector<mlir::Operation *> usersInOrder(mlir::Operation *scope, mlir::Value tensor);
/// Whether `first` stands before `second`, or a loop runs it again while the tensor lives.
bool mayRunBefore(mlir::Operation *first, mlir::Operation *second, mlir::Value tensor);
/// Whether the tensor may be written after the op has read it.
bool isOverwritten(mlir::Operation *reader, mlir::Value tensor);
/// Whether no two iterations of the scope touch the same element in these accesses.
bool separatesIterations(mlir::Operation *scope, llvm::ArrayRef<mlir::Operation *> accesses);

/// The values that an op, or an op in it, takes from outside.
llvm::SetVector<mlir::Value> inputsOf(mlir::Operation *op);

} // namespace opsmith::rewriting

#endif // OPSMITH_COMPILER_REWRITING_ELEMENTS_H
