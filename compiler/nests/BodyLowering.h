// Lowers what one iteration of a statement does. The passes that derive from it choose the nests.
#ifndef OPSMITH_COMPILER_NESTS_BODYLOWERING_H
#define OPSMITH_COMPILER_NESTS_BODYLOWERING_H

#include "compiler/nests/NestBuilder.h"
#include "mlir/IR/IRMapping.h"

namespace opsmith {

class BodyLowering {
public:
  BodyLowering(const mlir::OpBuilder &at, const Statement &statement, const FrameLayout &layout,
               Mode mode)
      : statement(statement), layout(layout), mode(mode), nests(at, statement, layout, mode),
        b(nests.body()) {}

protected:
  /// Emits all but the terminator, and records the results in `values`.
  void lowerBody() { lowerBlock(*statement.getBody()); }
  /// Emits a nest for the statement, or for a map in it.
  void lowerMap(MapOp map);
  /// Emits one of those.
  void lower(mlir::Operation &op);
  /// Combines a scatter's value into the element, once the body is lowered.
  void accumulate(const Element &element);
  /// Runs a nest over the axes, in any order, and returns whether `fill` gave true in some
  /// iteration. On a GPU the host waits for that.
  Index holdsAnywhere(llvm::ArrayRef<unsigned> axes, llvm::function_ref<mlir::Value()> fill);
  /// What a scatter combines in. Sums and products of halves are in f32, so that they round once.
  mlir::Type accumulatorType() const;

  mlir::Value read(const Element &element) {
    return ReadOp::create(b, element.type, element.base, element.offset, element.mask).getResult(0);
  }
  void write(mlir::Value value, const Element &element) {
    WriteOp::create(b, convert(value, element.type), element.base, element.offset, element.mask);
  }

  const Statement &statement;
  const FrameLayout &layout;
  Mode mode;
  NestBuilder nests;
  IndexBuilder &b;
  mlir::IRMapping values;

private:
  void lowerBlock(mlir::Block &block);
  void lowerReduce(ReduceOp reduce);
  mlir::Value combine(Combiner combiner, mlir::Value lhs, mlir::Value rhs);
  mlir::Value lowerLoad(const Access &access);
  mlir::Value convert(mlir::Value value, mlir::Type type) {
    return value.getType() == type ? value : CastOp::create(b, type, value);
  }

  llvm::DenseMap<mlir::Operation *, ExprAttr> computed{llvm::from_range,
                                                       statement.getComputedIndices()};
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_BODYLOWERING_H
