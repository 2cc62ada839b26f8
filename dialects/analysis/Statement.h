// A `map`, a `scatter` or a `for`, seen as axes and accesses. An `extern` has no axes and no body,
// and its accesses have no subscripts.
#ifndef OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
#define OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H

#include "dialects/analysis/Axes.h"
#include "dialects/analysis/Subscripts.h"

namespace opsmith {

struct Access {
  mlir::Operation *op; ///< A `load`, a `store`, an `extern`, or what ends a map or a scatter.
  mlir::Value value;   ///< The tensor.
  ParameterAttr tensor;
  Subscripts subscripts;
  bool writes;
  bool guarded;               ///< It has an `else`, so it may be out of range.
  mlir::Value condition = {}; ///< It happens only where this holds. Null if there is none.
};

/// An op, and an expression that it computes.
using ComputedIndex = std::pair<mlir::Operation *, Expr>;

class Statement {
public:
  /// The op must have passed its verifier, and the ops in it theirs.
  explicit Statement(mlir::Operation *op);

  mlir::Operation *getOp() const { return op; }
  DefOp getDef() const { return def; }
  mlir::Block *getBody() const { return &op->getRegion(0).front(); }
  mlir::ValueRange getAxes() const { return axesOf(op); }
  /// Its axes, those of the scopes in it, and its loaded indices.
  Variables getVariables() const { return Variables(op); }

  /// The statement itself, and then each statement, reduction and `iterate` in it.
  llvm::ArrayRef<mlir::Operation *> getScopes() const { return scopes; }
  /// The axis that runs over the items of its lists, or null.
  mlir::Value getItemAxis() const;

  /// In the order of their ops.
  llvm::ArrayRef<Access> getAccesses() const { return accesses; }
  /// A load's access, or a terminator's writes.
  llvm::ArrayRef<Access> getAccessesOf(mlir::Operation *user) const;
  /// Whether it has a `check`, or a routine with a `status`.
  bool mayFail() const;
  /// The tensors that it writes, private temps aside.
  llvm::SmallVector<ParameterAttr> getOutputs() const;
  /// What each `test` tests, what each `cast` of an index converts, and the ends of ragged ranges.
  llvm::SmallVector<ComputedIndex> getComputedIndices() const;

  /// The divisors that depend on a loaded index and could be below 1, each with the op that
  /// divides. An inner one comes before the one that holds it.
  llvm::SmallVector<ComputedIndex> getLoadedDivisors() const;
  /// The ops that compute the leaves of an expression, and all the ops that those depend on.
  llvm::SetVector<mlir::Operation *> getSources(const Expr &expr) const;

private:
  void addAccesses(mlir::Operation *user);
  void addAccess(mlir::Operation *user, mlir::Value tensor, llvm::ArrayRef<Expr> indices,
                 bool guarded, mlir::Value condition = {});

  mlir::Operation *op;
  DefOp def;
  llvm::SmallVector<mlir::Operation *> scopes;
  llvm::SmallVector<Access, 4> accesses;
  llvm::DenseMap<mlir::Operation *, size_t> firstAccesses;
};

/// Whether the routine has a `status`, by which it can fail the call.
bool hasStatus(ExternOp routine);

/// Whether the op has a body that belongs to a statement: it is one, or a `reduce` or an `iterate`.
inline bool isScope(mlir::Operation *op) {
  return llvm::isa<MapOp, ScatterOp, ForOp, IterateOp, ReduceOp>(op);
}
/// Whether the op is a statement, and in no other.
bool isOutermostStatement(mlir::Operation *op);
std::vector<Statement> statementsOf(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
