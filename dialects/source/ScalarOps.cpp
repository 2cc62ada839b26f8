// The verifiers of scalar ops.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

static DTypeSet possibleIn(DefOp def, Type type) {
  std::optional<DType> dtype = dtypeOf(type);
  return def ? def.getPossible(type) : dtype ? 1U << *dtype : 0;
}

LogicalResult verifyElementType(DefOp def, Type type, function_ref<InFlightDiagnostic()> error) {
  if (!possibleIn(def, type) && !(def && def.findVariable(type)))
    return error() << "is neither a dtype nor a type variable of this op"
                   << (type.isIndex() ? "; compute indices with 'eval'" : "");
  auto derived = dyn_cast<DerivedType>(type);
  if (!derived)
    return success();
  DTypeSet lacking = def.getPossible(derived.getVariable()) & ~dtypes::hasComplex;
  if (derived.getIsComplex() && lacking)
    return error() << "is not defined for " << dtype_info[membersOf(lacking).front()].name;
  if (Type plain = def.getDerived(type, derived.getIsComplex()); plain != type)
    return error() << "is always " << typeText(plain) << " here, so write that";
  return success();
}

LogicalResult verifyDTypes(Operation *op, Type type, DTypeSet allowed) {
  auto def = op->getParentOfType<DefOp>();
  if (def && op->getParentOp() == def && !isa<ScatterOp, TempOp, ExternOp>(op))
    return op->emitError() << "'" << op->getName().stripDialect() << "' must be inside a statement";
  if (failed(verifyElementType(def, type,
                               [&] { return op->emitError() << "'" << typeText(type) << "' "; })))
    return failure();
  DTypeSet possible = possibleIn(def, type);
  if (!(possible & ~allowed))
    return success();
  InFlightDiagnostic error = op->emitError()
                             << "'" << op->getName().stripDialect()
                             << (isa<CastOp>(op) ? "' to index" : "'") << " is not defined for "
                             << dtype_info[membersOf(possible & ~allowed).front()].name;
  if (!dtypeOf(type))
    error << ", which '" << typeText(type) << "' may be";
  return error;
}

LogicalResult ConstantOp::verify() { return verifyDTypes(*this, getType(), dtypes::any); }

LogicalResult EpsilonOp::verify() { return verifyDTypes(*this, getType(), dtypes::floating); }

LogicalResult ComplexOp::verify() {
  return verifyDTypes(*this, getReal().getType(), dtypes::floating & dtypes::hasComplex);
}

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
