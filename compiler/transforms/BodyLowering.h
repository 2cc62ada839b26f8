// Lowers what one iteration of a statement does. The passes that derive from it choose the nests.
#ifndef OPSMITH_COMPILER_TRANSFORMS_BODYLOWERING_H
#define OPSMITH_COMPILER_TRANSFORMS_BODYLOWERING_H

#include "compiler/transforms/NestBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

class BodyLowering {
public:
  BodyLowering(const Statement &statement, const FrameLayout &layout, bool reference)
      : statement(statement), nests(statement, layout, reference), b(nests.body()) {}

protected:
  /// Emits all but the terminator, and records the results in `values`.
  void lowerBody();
  /// Emits a scatter's body, and combines its value into the element unless the mask is false.
  void accumulate(const View &view, mlir::Value offset, mlir::Value mask);
  /// What a scatter combines in. Sums and products of halves are in f32, so that they round once.
  mlir::Type accumulatorType() const;

  mlir::Value read(const View &view, mlir::Value offset, mlir::Value mask = {}) {
    return ReadOp::create(b, view.element, view.base, offset, mask).getResult(0);
  }
  void write(mlir::Value value, const View &view, mlir::Value offset, mlir::Value mask = {}) {
    WriteOp::create(b, convert(value, view.element), view.base, offset, mask);
  }

  const Statement &statement;
  NestBuilder nests;
  IndexBuilder &b;
  mlir::IRMapping values;

private:
  mlir::Value lowerLoad(const Access &access);
  mlir::Value convert(mlir::Value value, mlir::Type type) {
    return value.getType() == type ? value : CastOp::create(b, type, value);
  }
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_BODYLOWERING_H
