#include "dialects/source/PackRules.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

LogicalResult verifyPackAxes(const Statement &statement) {
  auto mentionsPackAxis = [](const Expr &expr) {
    return expr.hasLeaf([](Value leaf) { return isAxis(leaf) && rangeOf(leaf).isPack(); });
  };
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts)
      if (part.extent.isPack() && !part.spans())
        return access.op->emitError()
               << "the pack '" << describe(statement.getDef(), part.extent) << "' of "
               << quoted(access.tensor) << " must be indexed by an axis that runs over it";
      else if (!part.extent.isPack() && mentionsPackAxis(part.index))
        return access.op->emitError() << "an axis over a pack can only index that pack";
  for (const auto &[op, expr] : statement.getComputedIndices())
    if (mentionsPackAxis(expr) && !(isa<CastOp>(op) && expr.is(ExprKind::Operand)))
      return op->emitError() << "an axis over a pack can only index that pack";
  return success();
}

} // namespace opsmith
