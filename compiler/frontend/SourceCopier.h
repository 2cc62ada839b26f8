// Copies source ops into a def, with other sizes, axes and tensors in place of their own.
//
// An expression on the def's side numbers the def's arguments first, and then the indices that the
// copier has been given or has made.
#ifndef OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H
#define OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H

#include "dialects/support/Ops.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

using Dims = llvm::SmallVector<ExprAttr, 4>;

/// Whether a size of 1 may stand for that dimension of the tensor.
inline bool broadcastsIn(ParameterAttr tensor, ExprAttr dim) {
  return tensor.getStretches() || dim.is(ExprKind::BroadcastPack);
}

/// What stands for a tensor of the source.
struct TensorStandIn {
  mlir::Value value;                 ///< Null if it is left out.
  llvm::SmallVector<mlir::Value> at; ///< Its leading subscripts.
  llvm::SmallVector<Dims, 0> dims;   ///< For each of the source's, none or more of its others.
};

class SourceCopier {
public:
  /// Inserts before `place`. What is not given a stand-in stands for itself.
  SourceCopier(DefOp source, mlir::Operation *place);

  /// A size stands for one dimension, and a pack for any number.
  llvm::DenseMap<unsigned, Dims> sizes;
  llvm::DenseMap<mlir::Value, TensorStandIn> tensors;
  llvm::DenseMap<mlir::Type, mlir::Type> types;
  llvm::DenseMap<mlir::Value, mlir::Attribute> literals;
  mlir::IRMapping scalars;

  void bindAxis(mlir::Value axis, mlir::Value standIn);
  /// Copies all but a terminator.
  void copyBody(mlir::Block &block);
  mlir::Value scalarFor(mlir::Value value);
  mlir::Type typeFor(mlir::Type type);

private:
  /// An index into one dimension. Into a product, it may be known by its factors too.
  struct Position {
    ExprAttr flat, dim = {}, factors = {};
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

  Dims dimsFor(ExprAttr dim, mlir::ValueRange indices);
  std::optional<Dims> findWrittenDims(mlir::Value axis);
  Dims addAxes(mlir::Value axis, llvm::ArrayRef<ExprAttr> dims, mlir::Block &body);
  Positions positionsOf(mlir::Value index);
  ExprAttr translate(ExprAttr expr, mlir::ValueRange indices);
  TensorStandIn standInFor(mlir::Value tensor);
  Dims translateSubscripts(mlir::Value tensor, mlir::Attribute subscripts,
                           mlir::ValueRange indices);
  ExprAttr operandFor(mlir::Value index);
  /// Renumbers the expressions for an op of their own, whose operands `indices` grows to hold.
  mlir::ArrayAttr detach(llvm::ArrayRef<ExprAttr> exprs,
                         llvm::SmallVectorImpl<mlir::Value> &indices);

  DefOp source, target;
  mlir::OpBuilder b;
  llvm::SmallVector<mlir::Value> table;
  llvm::DenseMap<mlir::Value, Positions> positions;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_SOURCECOPIER_H
