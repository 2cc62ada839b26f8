// The verifiers of scalar ops.
#include "dialects/ir/Syntax.h"

using namespace mlir;

namespace opsmith {

LogicalResult verifyDTypes(Operation *op, Type type, DTypeSet allowed) {
  auto def = op->getParentOfType<DefOp>();
  if (def && op->getParentOp() == def && !isa<ScatterOp, TempOp>(op))
    return op->emitError() << "'" << op->getName().stripDialect() << "' must be inside a statement";
  std::optional<DType> dtype = dtypeOf(type);
  DTypeSet possible = def ? def.getPossible(type) : dtype ? 1U << *dtype : 0;
  if (!possible)
    return op->emitError() << "'" << typeText(type)
                           << "' is neither a dtype nor a type variable of this op"
                           << (type.isIndex() ? "; compute indices with 'eval'" : "");
  if (!(possible & ~allowed))
    return success();
  InFlightDiagnostic error = op->emitError()
                             << "'" << op->getName().stripDialect()
                             << (isa<CastOp>(op) ? "' to index" : "'") << " is not defined for "
                             << dtype_info[membersOf(possible & ~allowed).front()].name;
  if (isa<VariableType>(type))
    error << ", which '" << typeText(type) << "' may be";
  return error;
}

LogicalResult ConstantOp::verify() { return verifyDTypes(*this, getType(), dtypes::any); }

LogicalResult SelectOp::verify() { return verifyDTypes(*this, getType(), dtypes::any); }

LogicalResult CastOp::verify() {
  Type source = getInput().getType();
  if (getType().isIndex())
    return verifyDTypes(*this, source, dtypes::integer);
  return success((source.isIndex() || succeeded(verifyDTypes(*this, source, dtypes::any))) &&
                 succeeded(verifyDTypes(*this, getType(), dtypes::any)));
}

LogicalResult CompareOp::verify() {
  bool orders = getComparison() != Comparison::Eq && getComparison() != Comparison::Ne;
  return verifyDTypes(*this, getLhs().getType(), orders ? dtypes::ordered : dtypes::any);
}

} // namespace opsmith
