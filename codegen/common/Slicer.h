// Copies to another place just the ops that a value needs.
#ifndef OPSMITH_CODEGEN_COMMON_SLICER_H
#define OPSMITH_CODEGEN_COMMON_SLICER_H

#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

class Slicer {
public:
  /// A value that is defined outside `scope` is used as it is. For any other, the slicer asks
  /// `standIn` for a replacement, and copies the defining op if that returns null. `standIn` must
  /// replace each block argument that is reached.
  Slicer(mlir::OpBuilder &builder, mlir::Operation *scope,
         std::function<mlir::Value(mlir::Value)> standIn)
      : builder(builder), scope(scope), standIn(std::move(standIn)) {}

  mlir::Value copy(mlir::Value value);
  llvm::SmallVector<mlir::Value> copyAll(mlir::ValueRange originals);
  mlir::Operation *copy(mlir::Operation &op);
  /// Copies a nest's writes. All their operands are copied first, since one write may overwrite an
  /// element that is read for another.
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
