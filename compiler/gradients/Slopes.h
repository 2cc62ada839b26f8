// The chain rule for scalar ops.
//
// In `sqrt(%x) if %x > 0 else 0`, the adjoint of the root is 0 where that side is not taken. Its
// slope is infinite or NaN there, and their product would be NaN. So an adjoint also says where it
// is *idle*: zero because the value was not used. A product is put back to zero there before it
// is added to anything.
#ifndef OPSMITH_COMPILER_GRADIENTS_SLOPES_H
#define OPSMITH_COMPILER_GRADIENTS_SLOPES_H

#include "compiler/rewriting/SourceBuilder.h"
#include "llvm/ADT/StringMap.h"

namespace opsmith::gradients {

using namespace rewriting;

struct Adjoint {
  mlir::Value value;
  /// Where it is idle, or null if that is nowhere.
  mlir::Value idle = {};
  /// False if `idle` only means that the adjoint is 0, which is all that is known after a sum or a
  /// load. A product is then reset only where it is NaN, so that higher derivatives stay right.
  bool isSure = true;
  /// Whether the value is 0 wherever it is idle.
  bool isSettled = true;

  explicit operator bool() const { return static_cast<bool>(value); }
};

class ChainRule {
public:
  ChainRule(DefOp def, SourceBuilder &builder) : def(def), b(builder) {}

  /// The share of the result's adjoint that goes to an operand. `primal` maps the op's operands and
  /// its result to their values in the reverse sweep.
  Adjoint pullBack(mlir::Operation *op, const mlir::IRMapping &primal, unsigned operand,
                   Adjoint adjoint);

  /// The adjoint's value, with 0 wherever it is idle.
  mlir::Value settle(const Adjoint &adjoint);
  /// Either may be null.
  Adjoint add(const Adjoint &first, const Adjoint &second);
  /// The adjoint where the condition holds, and idle elsewhere.
  Adjoint onlyIf(mlir::Value condition, const Adjoint &adjoint);
  /// An adjoint that may be idle wherever it is 0.
  Adjoint idleIfZero(mlir::Value value);

private:
  Adjoint scale(Adjoint adjoint, mlir::Value slope);
  mlir::Value emitSlope(mlir::Operation *function, unsigned operand, mlir::ValueRange operands,
                        mlir::Value result);
  mlir::Value fold(mlir::Operation *op);
  bool mayBeComplex(mlir::Type type) { return def.getPossible(type) & dtypes::complex; }

  DefOp def;
  SourceBuilder &b;
  /// For each formula of the table of scalar functions, a def that computes it.
  llvm::StringMap<mlir::OwningOpRef<mlir::ModuleOp>> formulas;
};

} // namespace opsmith::gradients

#endif // OPSMITH_COMPILER_GRADIENTS_SLOPES_H
