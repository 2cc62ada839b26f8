// Index expressions, as analyses and transformations see them.
//
// An op stores an expression as an `ExprAttr`, whose leaves number that op's own operands. An
// `Expr` has the SSA values themselves as its leaves, so expressions of different ops can be
// compared and combined. Like the attribute, it is never folded beyond dropping zeros and ones.
#ifndef OPSMITH_DIALECTS_SUPPORT_EXPR_H
#define OPSMITH_DIALECTS_SUPPORT_EXPR_H

#include "dialects/support/Ops.h"
#include <memory>

namespace opsmith {

class Expr {
public:
  Expr() = default;
  Expr(std::integral auto number) : Expr(ExprKind::Constant, number, {}, {}) {}
  /// Sees through `eval`, `test`, `expr` and constants. Any other value is a leaf.
  explicit Expr(mlir::Value value);
  /// The expression that an op stores, with the op's operands in place of their numbers.
  Expr(ExprAttr stored, mlir::ValueRange operands);
  static Expr node(ExprKind kind, llvm::ArrayRef<Expr> operands) { return {kind, 0, {}, operands}; }

  explicit operator bool() const { return root != nullptr; }
  bool operator==(const Expr &other) const;
  size_t getHash() const;

  ExprKind getKind() const;
  bool is(ExprKind kind) const { return getKind() == kind; }
  bool isConstant(int64_t number) const { return is(ExprKind::Constant) && getNumber() == number; }
  bool isIndex() const { return getKind() < ExprKind::Eq; }
  bool isCondition() const { return !isIndex() && getKind() < ExprKind::Factors; }
  bool isPack() const { return getKind() >= ExprKind::Pack; }
  int64_t getNumber() const;
  /// The value of a leaf or of a pack, and else null.
  mlir::Value getValue() const;
  llvm::ArrayRef<Expr> getOperands() const;
  const Expr &operator[](unsigned i) const { return getOperands()[i]; }
  /// The operands of a product dimension, or else this expression alone.
  llvm::SmallVector<Expr, 4> getFactors() const;

  /// The values that occur in it, once each.
  llvm::SmallVector<mlir::Value> getLeaves() const;
  bool hasLeaf(llvm::function_ref<bool(mlir::Value)> test) const;
  /// A leaf for which `replace` returns null stays as it is.
  Expr substitute(llvm::function_ref<Expr(mlir::Value)> replace) const;
  /// The attribute that an op stores. `operands` grows to hold the leaves that it lacks.
  ExprAttr store(mlir::MLIRContext *context, llvm::SmallVectorImpl<mlir::Value> &operands) const;

  Expr min(const Expr &other) const { return node(ExprKind::Min, {*this, other}); }
  Expr max(const Expr &other) const { return node(ExprKind::Max, {*this, other}); }
  Expr floorDiv(const Expr &other) const { return node(ExprKind::FloorDiv, {*this, other}); }
  Expr ceilDiv(const Expr &other) const { return node(ExprKind::CeilDiv, {*this, other}); }
  Expr isAtLeast(const Expr &other) const { return node(ExprKind::Ge, {*this, other}); }

private:
  struct Node;
  Expr(ExprKind kind, int64_t number, mlir::Value value, llvm::ArrayRef<Expr> operands);

  std::shared_ptr<const Node> root;
};

using Exprs = llvm::SmallVector<Expr, 4>;
struct ExprHash {
  size_t operator()(const Expr &expr) const { return expr.getHash(); }
};

/// Arithmetic drops zeros and ones, and folds constants that do not overflow.
Expr operator+(const Expr &lhs, const Expr &rhs);
Expr operator-(const Expr &lhs, const Expr &rhs);
Expr operator*(const Expr &lhs, const Expr &rhs);
/// Join conditions. A null one is left out.
Expr operator&(const Expr &lhs, const Expr &rhs);
Expr operator|(const Expr &lhs, const Expr &rhs);

Exprs exprsOf(mlir::Attribute stored, mlir::ValueRange operands);
mlir::ArrayAttr storeAll(mlir::MLIRContext *context, llvm::ArrayRef<Expr> exprs,
                         llvm::SmallVectorImpl<mlir::Value> &operands);

/// The size of a dimension: the product of its factors, or a pack's element count.
Expr extentOf(const Expr &dim);
/// Whether the expression's own operator is `floordiv`, `ceildiv` or `mod`.
bool divides(const Expr &expr);

/// These convert between an expression in the def's signature, whose operands number the def's
/// arguments, and an `Expr`. For `toSignature`, each leaf must be one of those arguments.
Expr fromSignature(DefOp def, ExprAttr expr);
ExprAttr toSignature(DefOp def, const Expr &expr);
/// Whether the value is a def's argument for a pack, such as `%batch` in `T[*%batch]`. As an index,
/// that is the pack's element count. The value may be null.
bool isPackSize(mlir::Value value);
/// Whether the expression is a pack, or a dimension or a factor of one of the def's tensors. Such
/// an expression is never negative, since the solver refuses a call in which it would be.
bool isDimension(DefOp def, const Expr &expr);
/// An expression of sizes, as messages show it.
inline std::string describe(DefOp def, const Expr &expr) {
  return def.describe(toSignature(def, expr));
}

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_EXPR_H
