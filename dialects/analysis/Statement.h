// A `map`, a `scatter` or a `for`, seen as axes and accesses. An `extern` has no axes and no body,
// and its accesses no subscripts.
//
// Every expression here shares one numbering of operands: the def's arguments, and then the
// axes of the statement and of each *scope* in it, which is a reduction or a map, and then its
// loaded indices, each of which is a `cast` to `index`. An `eval` is replaced by its expression.
#ifndef OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
#define OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The index into one dimension, one factor of a dimension, a pack, or a list.
struct Subscript {
  enum Role : uint8_t {
    Plain,
    Item,    ///< Of a list.
    SumItem, ///< The first factor of a sum.
    SumPart, ///< The second.
  };
  ExprAttr index;
  ExprAttr extent; ///< A plain `Pack` for a pack.
  unsigned dim;    ///< Among the packs, or among the dimensions outside them.
  ExprAttr scale;  ///< The product of the dimension's later factors.
  Role role = Plain;

  bool countsItems() const { return role == Item || role == SumItem; }
  bool operator==(const Subscript &) const = default;
};

/// The factors of a dimension, which for a sum are the number of items and the size of each.
llvm::SmallVector<ExprAttr, 4> factorsOf(DefOp def, ExprAttr dim);
llvm::SmallVector<Subscript> subscriptsOf(DefOp def, ParameterAttr tensor,
                                          llvm::ArrayRef<ExprAttr> indices);

struct Access {
  mlir::Operation *op; ///< A `load`, an `extern`, or the terminator of a map or a scatter.
  ParameterAttr tensor;
  llvm::SmallVector<Subscript> subscripts;
  bool writes;
  bool guarded; ///< It has an `else`, so it may be out of range.

  /// Whether the two would touch the same element of one tensor.
  bool isAt(const Access &other) const { return subscripts == other.subscripts; }
};

/// `constant + sum(coefficient * axis)`, where no axis occurs in the constant or a coefficient.
struct LinearForm {
  ExprAttr constant;
  llvm::SmallMapVector<unsigned, ExprAttr, 4> coefficients; ///< By the axis's position.
};

/// A comparison as `low <= moving <= high`, where only `moving` depends on the axes, and linearly.
struct Guard {
  ExprAttr moving, low, high;
};

class Statement {
public:
  /// The op must have passed its verifier, and the ops in it theirs.
  explicit Statement(mlir::Operation *op);

  mlir::Operation *getOp() const { return op; }
  DefOp getDef() const { return def; }
  mlir::Block *getBody() const { return &op->getRegion(0).front(); }

  /// The statement itself, and then the scopes in it.
  auto getScopes() const { return llvm::make_first_range(scopes); }
  /// The positions of a scope's own axes, outermost first.
  llvm::iota_range<unsigned> getAxesOf(mlir::Operation *scope) const;
  auto getAxes() const { return getAxesOf(op); }
  auto getAllAxes() const { return llvm::seq<unsigned>(firstAxis, firstAxis + extents.size()); }
  /// The axes of a scope and of those around it.
  llvm::SmallVector<unsigned> getAxesIn(mlir::Operation *scope) const;
  /// Whether it differs among iterations, as a loaded index does too.
  bool isAxis(unsigned position) const { return position >= firstAxis; }
  /// The `cast` that gives the index at a position, or null if it is not a loaded one.
  CastOp findLoaded(unsigned position) const;
  bool mentionsLoaded(ExprAttr expr) const;
  unsigned getPositionCount() const { return firstAxis + extents.size() + loaded.size(); }
  /// The axis that runs over the items of its lists, if it has any.
  std::optional<unsigned> getItemAxis() const;
  /// A plain `Pack` for an axis over a pack.
  ExprAttr getExtent(unsigned axis) const { return extents[axis - firstAxis]; }
  bool mentionsAxis(ExprAttr expr) const;
  /// Whether the index is just an axis that runs over the subscript's whole extent.
  bool spans(const Subscript &subscript) const;

  /// In the order of their ops.
  llvm::ArrayRef<Access> getAccesses() const { return accesses; }
  /// A load's access, or a terminator's writes.
  llvm::ArrayRef<Access> getAccessesOf(mlir::Operation *user) const;
  /// Whether each of the statement's own axes is the same subscript of both, so that no two
  /// iterations would touch one element.
  bool keepsToSlice(const Access &access, const Access &write) const;
  /// Whether it has a `check`, or a routine with a `status`.
  bool mayFail() const;
  /// Private temps aside.
  llvm::SmallVector<ParameterAttr> getOutputs() const;
  /// What each `test` tests, and what each `cast` of an index converts.
  llvm::SmallVector<std::pair<mlir::Operation *, ExprAttr>> getComputedIndices() const;

  /// The divisors that depend on a loaded index and could be below 1, each with the op that
  /// divides. An inner one comes before the one that holds it.
  llvm::SmallVector<std::pair<mlir::Operation *, ExprAttr>> getLoadedDivisors() const;

  std::optional<LinearForm> linearize(ExprAttr expr) const;
  std::optional<Guard> asGuard(ExprAttr comparison) const;

  ExprAttr resolve(mlir::Value index) const;

  /// The ops that the indices of an expression are loaded by, and all that those depend on.
  llvm::SetVector<mlir::Operation *> getSources(ExprAttr expr) const;

private:
  ExprAttr resolve(ExprAttr expr, mlir::ValueRange indices) const;
  void addAccesses(mlir::Operation *user);
  void addAccess(mlir::Operation *user, mlir::Value tensor, mlir::Attribute subscripts,
                 mlir::ValueRange indices, bool guarded);

  mlir::Operation *op;
  DefOp def;
  unsigned firstAxis;
  llvm::MapVector<mlir::Operation *, unsigned> scopes; ///< With the first axis of each.
  llvm::SmallVector<ExprAttr> extents;
  llvm::SmallVector<CastOp> loaded;
  llvm::SmallVector<Access, 4> accesses;
};

/// Whether the expression's own operator is `floordiv`, `ceildiv` or `mod`.
bool divides(ExprAttr expr);

/// Whether the op is a statement, and in no other.
bool isOutermostStatement(mlir::Operation *op);
std::vector<Statement> statementsOf(DefOp def);

/// Whether `input` may be the very same view as `output` without being copied first.
bool isReadInStepWith(DefOp def, ParameterAttr input, ParameterAttr output);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
