// The verifiers of scalar ops.
#include "dialects/analysis/Instances.h"
#include "dialects/source/ScalarFunctions.h"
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

LogicalResult BitcastOp::verify() {
  Type source = getInput().getType();
  if (failed(verifyDTypes(*this, source, dtypes::real)) ||
      failed(verifyDTypes(*this, getType(), dtypes::real)))
    return failure();
  auto verifyWidths = [&](Type from, Type to) -> LogicalResult {
    if (byteWidth(from) == byteWidth(to))
      return success();
    return emitError() << "'bitcast' needs dtypes of one width, but " << typeText(from) << " has "
                       << 8 * byteWidth(from) << " bits and " << typeText(to) << " has "
                       << 8 * byteWidth(to);
  };
  if (dtypeOf(source) && dtypeOf(getType()))
    return verifyWidths(source, getType());
  auto def = (*this)->getParentOfType<DefOp>();
  // Only the signature decides the instances here, since later ops have yet to be verified.
  OwningOpRef<DefOp> signature = def.cloneWithoutRegions();
  for (const Instance &each : instancesOf(*signature, dtypes::any))
    if (failed(verifyWidths(concreteType(def, each, source), concreteType(def, each, getType()))))
      return failure();
  return success();
}

LogicalResult DeferredOp::verify() {
  const ScalarFunction *function = findScalarFunction(getFunction());
  if (!function || function->operands != getInputs().size())
    return emitOpError() << "names no scalar function of that many operands";
  return success();
}

LogicalResult CompareOp::verify() {
  bool orders = getComparison() != Comparison::Eq && getComparison() != Comparison::Ne;
  return verifyDTypes(*this, getLhs().getType(), orders ? dtypes::ordered : dtypes::any);
}

} // namespace opsmith
