// Finds which axes each value in a loop depends on. Given the axes `%i` and `%j`, `get %x[%j]` has
// the mask 0b10, and `get %x[%i] * get %x[%j]` has 0b11.
#ifndef OPSMITH_COMPILER_LOOPS_DEPENDENCE_H
#define OPSMITH_COMPILER_LOOPS_DEPENDENCE_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// A set of axes is a mask, with a bit for each of the axes that were given, of which there are at
/// most `mostAxes`. What is read from a scratch depends on every axis around that scratch, and a
/// carried value on all axes.
class Dependence {
public:
  /// The bit that is set for a value which depends on an axis of `inner`, or of a loop in it.
  static constexpr uint64_t onInner = uint64_t{1} << mostAxes;

  Dependence(mlir::Operation *scope, mlir::ValueRange axes, mlir::Operation *inner = nullptr);

  uint64_t of(mlir::Value value) const { return masks.lookup(value); }
  uint64_t of(mlir::ValueRange values) const;

private:
  uint64_t visit(mlir::Operation *op, bool isInInner);

  mlir::Operation *inner;
  llvm::DenseMap<mlir::Value, uint64_t> masks;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_DEPENDENCE_H
