// A `map` or a `scatter`, seen as axes and accesses.
//
// Every expression here shares one numbering of operands: the def's arguments, and then the
// statement's axes. An `eval` is replaced by its expression.
#ifndef OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
#define OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H

#include "dialects/ir/Ops.h"

namespace opsmith {

/// The index into one dimension, one factor of a dimension, or a pack.
struct Subscript {
  ExprAttr index;
  ExprAttr extent; ///< A plain `Pack` for a pack.
  unsigned dim;    ///< Among the dimensions outside the pack.
  ExprAttr scale;  ///< The product of the dimension's later factors.

  bool operator==(const Subscript &) const = default;
};

llvm::SmallVector<Subscript> subscriptsOf(ParameterAttr tensor, llvm::ArrayRef<ExprAttr> indices);

struct Access {
  mlir::Operation *op; ///< A `load`, or the statement's terminator.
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

  /// The positions of the axes, outermost first.
  auto getAxes() const { return llvm::seq<unsigned>(firstAxis, firstAxis + extents.size()); }
  bool isAxis(unsigned position) const { return position >= firstAxis; }
  /// A plain `Pack` for an axis over a pack.
  ExprAttr getExtent(unsigned axis) const { return extents[axis - firstAxis]; }
  bool mentionsAxis(ExprAttr expr) const;
  /// Whether the index is just an axis that runs over the subscript's whole extent.
  bool spans(const Subscript &subscript) const;

  /// The loads in order, and then the writes.
  llvm::ArrayRef<Access> getAccesses() const { return accesses; }
  llvm::SmallVector<ParameterAttr> getOutputs() const;
  /// What each `test` tests, and what each `cast` of an index converts.
  llvm::SmallVector<std::pair<mlir::Operation *, ExprAttr>> getComputedIndices() const;

  std::optional<LinearForm> linearize(ExprAttr expr) const;
  std::optional<Guard> asGuard(ExprAttr comparison) const;

private:
  ExprAttr resolve(mlir::Value index) const;
  ExprAttr resolve(ExprAttr expr, mlir::ValueRange indices) const;
  void addAccess(mlir::Operation *user, mlir::Value tensor, mlir::Attribute subscripts,
                 mlir::ValueRange indices, bool guarded);

  mlir::Operation *op;
  DefOp def;
  unsigned firstAxis;
  llvm::SmallVector<ExprAttr> extents;
  llvm::SmallVector<Access, 4> accesses;
};

std::vector<Statement> statementsOf(DefOp def);

/// Whether `input` may be the very same view as `output` without being copied first.
bool isReadInStepWith(DefOp def, ParameterAttr input, ParameterAttr output);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_STATEMENT_H
