// Copies to another place just the ops that a value needs.
#ifndef OPSMITH_CODEGEN_COMMON_SLICER_H
#define OPSMITH_CODEGEN_COMMON_SLICER_H

#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

class Slicer {
public:
  /// What is defined outside `scope` is used as it is. `standIn` may give any other value a
  /// replacement, and must do so for a block's arguments.
  Slicer(mlir::OpBuilder &builder, mlir::Operation *scope,
         std::function<mlir::Value(mlir::Value)> standIn)
      : builder(builder), scope(scope), standIn(std::move(standIn)) {}

  mlir::Value copy(mlir::Value value);
  llvm::SmallVector<mlir::Value> copyAll(mlir::ValueRange originals);
  mlir::Operation *copy(mlir::Operation &op);
  /// Copies a nest's writes after all that they use, since one may overwrite what another's read.
  void copyWrites(NestOp nest);
  void map(mlir::ValueRange originals, mlir::ValueRange standIns) {
    values.map(originals, standIns);
  }

private:
  mlir::OpBuilder &builder;
  mlir::Operation *scope;
  std::function<mlir::Value(mlir::Value)> standIn;
  mlir::IRMapping values;
};

/// The values, and all that the ops in `scope` compute them from.
llvm::SetVector<mlir::Value> sourcesOf(mlir::Operation *scope, mlir::ValueRange values);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_SLICER_H
