// Copies source ops into a def, with other sizes, axes and tensors in place of their own.
#ifndef OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H
#define OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H

#include "dialects/support/Expr.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

/// Dimensions, in the sizes of the def that is copied into.
using Dims = llvm::SmallVector<ExprAttr, 4>;

/// Whether a size of 1 may stand for that dimension of the tensor.
inline bool broadcastsIn(ParameterAttr tensor, ExprAttr dim) {
  return tensor.getStretches() || dim.is(ExprKind::BroadcastPack);
}

/// The caller's tensor that takes the place of one of the callee's.
struct TensorStandIn {
  mlir::Value value;                 ///< Null if it is left out.
  llvm::SmallVector<mlir::Value> at; ///< The leading subscripts, as in `%x[at %b]`.
  llvm::SmallVector<Dims, 0> dims;   ///< What replaces each of the callee's dimensions.
  /// Empty unless the callee sees the dimensions in another order. It then has the position of each
  /// in the caller's tensor, not counting `at`.
  llvm::SmallVector<unsigned> order;
};

class SourceCopier {
public:
  /// Inserts before `place`.
  SourceCopier(DefOp source, mlir::Operation *place);

  /// What replaces each of the source's sizes, by its position: one dimension for a plain size, and
  /// any number for a pack.
  llvm::DenseMap<unsigned, Dims> sizes;
  llvm::DenseMap<mlir::Value, TensorStandIn> tensors;
  llvm::DenseMap<mlir::Type, mlir::Type> types;
  llvm::DenseMap<mlir::Value, mlir::Attribute> literals;
  mlir::IRMapping scalars;

  /// Copies all but a terminator.
  void copyBody(mlir::Block &block);
  mlir::Type typeFor(mlir::Type type);

private:
  /// An index into one dimension. Into a product, it may be known by its factors too.
  struct Position {
    Expr flat, dim = {}, factors = {};
  };
  using Positions = llvm::SmallVector<Position, 2>;

  void copy(mlir::Operation &op);
  void copyBlock(mlir::Block &from, mlir::Block &to);
  void copyMap(MapOp map);
  template <typename Scope>
  void copyScope(Scope scope);
  void copyLoad(LoadOp load);
  void copyTemp(TempOp temp);
  void copyExtern(ExternOp routine);
  void copyScalar(mlir::Operation &op);

  mlir::Value scalarFor(mlir::Value value);
  Exprs inTarget(llvm::ArrayRef<ExprAttr> dims);
  Exprs dimsFor(const Expr &dim);
  llvm::SmallVector<mlir::Value> axesFor(mlir::ValueRange axes);
  std::optional<Exprs> findWrittenDims(mlir::Value axis);
  Exprs addAxes(mlir::Value axis, llvm::ArrayRef<Expr> dims, mlir::Block &body);
  Positions positionsOf(mlir::Value index);
  Expr flatPositionOf(mlir::Value index);
  Expr translate(const Expr &expr);
  Expr translate(ExprAttr expr, mlir::ValueRange indices) { return translate({expr, indices}); }
  TensorStandIn standInFor(mlir::Value tensor) { return tensors.lookup(tensor); }
  Exprs translateSubscripts(mlir::Value tensor, mlir::Attribute subscripts,
                            mlir::ValueRange indices);

  DefOp source, target;
  mlir::OpBuilder b;
  llvm::DenseMap<mlir::Value, Positions> positions;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H
