// A def's accessors, and the verifier of its signature and of the order of its statements.
#include "dialects/analysis/SizeSolver.h"
#include "dialects/analysis/Statement.h"
#include "dialects/ir/Syntax.h"
#include "runtime/generated.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith {

SmallVector<TypeVariableAttr> DefOp::getVariables() {
  return llvm::to_vector(getVariableList().getAsRange<TypeVariableAttr>());
}

SmallVector<ParameterAttr> DefOp::getParameters() {
  return llvm::to_vector(getParameterList().getAsRange<ParameterAttr>());
}

SmallVector<ClauseAttr> DefOp::getClauses() {
  return llvm::to_vector(getClauseList().getAsRange<ClauseAttr>());
}

StringRef DefOp::getArgumentName(unsigned position) {
  return cast<StringAttr>(getNames()[position]).getValue();
}

ParameterAttr DefOp::getTensor(Value value) {
  for (ParameterAttr parameter : getParameters())
    if (parameter.isTensor() && getBody()->getArgument(parameter.getArgument()) == value)
      return parameter;
  return {};
}

unsigned DefOp::getParameterNumber(ParameterAttr parameter) {
  return llvm::find(getParameterList(), parameter) - getParameterList().begin();
}

std::optional<unsigned> DefOp::findVariable(Type type) {
  if (auto variable = dyn_cast<VariableType>(type))
    for (auto [number, declared] : llvm::enumerate(getVariables()))
      if (declared.getName() == variable.getName())
        return number;
  return std::nullopt;
}

bool DefOp::isFreeVariable(Type type) {
  return isa<VariableType>(type) && llvm::none_of(getParameters(), [&](ParameterAttr parameter) {
           return parameter.isTensor() && !parameter.is(ParameterKind::Result) &&
                  parameter.getElementType() == type;
         });
}

bool DefOp::isPack(unsigned position) {
  return llvm::any_of(getParameters(), [&](ParameterAttr parameter) {
    return parameter.getPack() && parameter.getPack().getPosition() == position;
  });
}

/// Names reach C headers, linkers and Python.
static bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

/// Checks what the custom syntax cannot get wrong, but the generic one can.
static LogicalResult verifyStructure(DefOp def) {
  unsigned count = def.getBody()->getNumArguments();
  auto inRange = [&](ExprAttr expr) {
    return llvm::all_of(expr.getPositions(), [&](unsigned position) { return position < count; });
  };
  bool valid = def.getNames().size() == count, inResults = false;
  for (ParameterAttr parameter : def.getParameters()) {
    valid &= llvm::all_of(parameter.getDims(), inRange) &&
             parameter.holdsIndices() == parameter.getElementType().isIndex() &&
             (parameter.is(ParameterKind::Indices)
                  ? parameter.getArgument() == -1
                  : static_cast<unsigned>(parameter.getArgument()) < count) &&
             (!parameter.is(ParameterKind::Index) || parameter.getDims().size() == 1) &&
             (!parameter.is(ParameterKind::Scalar) || parameter.getDims().empty()) &&
             (!inResults || parameter.is(ParameterKind::Result));
    inResults = parameter.is(ParameterKind::Result);
    if (parameter.holdsIndices() && parameter.getFallback())
      valid &= llvm::all_of(exprsOf(parameter.getFallback()), inRange);
  }
  for (ClauseAttr clause : def.getClauses())
    valid &= inRange(clause.getExpr()) &&
             (!clause.isLet() || static_cast<unsigned>(clause.getTarget()) < count);
  return valid ? success() : def.emitError() << "the signature does not match the body's arguments";
}

static LogicalResult verifyVariables(DefOp def) {
  if (def.getVariables().size() > MAX_TYPE_VARIABLES)
    return def.emitError() << "an op may have at most " << int{MAX_TYPE_VARIABLES}
                           << " type variables";
  unsigned free = 0;
  for (auto [number, variable] : llvm::enumerate(def.getVariables())) {
    Type type = VariableType::get(def.getContext(), variable.getName());
    auto error = [&] { return def.emitError() << "type variable '" << typeText(type) << "' "; };
    // That leaves every lowercase word free to become a kind of parameter.
    if (variable.getName().empty() || !llvm::isUpper(variable.getName().strref().front()))
      return error() << "must start with a capital letter";
    if (def.findVariable(type) != number)
      return error() << "is declared twice";
    if (!variable.getAllowed() || variable.getAllowed() & ~dtypes::any)
      return error() << "allows no dtype";
    if (llvm::none_of(def.getParameters(), [&](ParameterAttr parameter) {
          return parameter.isTensor() && parameter.getElementType() == type;
        }))
      return error() << "is not the dtype of any tensor";
    if (def.isFreeVariable(type) && ++free > 1)
      return error() << "is the second that no input decides, and a call can choose only one";
    if (!variable.getFallback())
      continue;
    if (!def.isFreeVariable(type))
      return error() << "has a default, but an input always decides it";
    std::optional<DType> fallback = dtypeOf(variable.getFallback());
    if (!fallback || !(variable.getAllowed() >> *fallback & 1))
      return error() << "does not allow its default, " << variable.getFallback();
  }
  return success();
}

/// Checks that an expression is of the right sort, and mentions only sizes.
static LogicalResult verifySizeExpr(DefOp def, Location location, ExprAttr expr, bool condition) {
  if (condition ? !expr.isCondition() : !expr.isIndex())
    return emitError(location) << "'" << def.describe(expr) << "' is not "
                               << (condition ? "a condition" : "an index expression");
  for (unsigned position : expr.getPositions())
    if (!def.getBody()->getArgument(position).getType().isIndex())
      return emitError(location) << "'%" << def.getArgumentName(position)
                                 << "' is a tensor or a scalar, and cannot be a size";
  return success();
}

static Location locationOf(DefOp def, ParameterAttr parameter) {
  return parameter.getArgument() < 0 ? def.getLoc()
                                     : def.getBody()->getArgument(parameter.getArgument()).getLoc();
}

static LogicalResult verifyDims(DefOp def, ParameterAttr parameter) {
  Location location = locationOf(def, parameter);
  auto error = [&] {
    return emitError(location) << "'%" << parameter.getName().getValue() << "' ";
  };
  SmallVector<ExprAttr> dims = parameter.getDims();
  if (dims.size() > OPSMITH_MAX_RANK)
    return error() << "has more than " << OPSMITH_MAX_RANK << " dimensions";
  if (parameter.holdsIndices() && (dims.empty() || llvm::any_of(dims, [](ExprAttr item) {
                                     return !item.is(ExprKind::Operand);
                                   })))
    return error() << "must list one name for each of its indices";
  if (llvm::count_if(dims, [](ExprAttr dim) { return dim.isPack(); }) > 1)
    return error() << "has more than one pack";
  if (parameter.isWritten() && parameter.getPack() &&
      parameter.getPack().is(ExprKind::BroadcastPack))
    return error() << "is written, so it cannot broadcast";
  for (ExprAttr dim : dims)
    for (ExprAttr factor : (dim.isPack() ? dim[0] : dim).getFactors())
      if (failed(verifySizeExpr(def, location, factor, false)))
        return failure();
  if (parameter.holdsIndices() && parameter.getFallback())
    for (ExprAttr item : exprsOf(parameter.getFallback()))
      if (failed(verifySizeExpr(def, location, item, false)))
        return failure();
  return success();
}

static LogicalResult verifyParameters(DefOp def) {
  SmallVector<ParameterAttr> parameters = def.getParameters();
  if (parameters.size() > MAX_PARAMETERS)
    return def.emitError() << "an op may have at most " << int{MAX_PARAMETERS}
                           << " parameters and results";
  if (llvm::none_of(parameters, [](ParameterAttr parameter) { return parameter.isWritten(); }))
    return def.emitError() << "the op has no result and no inout parameter";
  llvm::StringSet<> seen;
  for (ParameterAttr parameter : parameters) {
    StringRef name = parameter.getName();
    Type type = parameter.getElementType();
    auto error = [&] { return emitError(locationOf(def, parameter)) << "'%" << name << "' "; };
    if (!isIdentifier(name))
      return error() << "must be named with letters, digits and underscores, and no leading digit";
    if (!seen.insert(name).second || (parameter.is(ParameterKind::Indices) &&
                                      llvm::is_contained(def.getNames(), parameter.getName())))
      return error() << "is declared twice";
    if (!parameter.is(ParameterKind::Result) &&
        llvm::is_contained({"out", "dtype", "device", "stream", "threads"}, name))
      return error() << "cannot name a parameter: it is kept for the options of a call";
    if (!parameter.holdsIndices()) {
      if (!dtypeOf(type) && !def.findVariable(type))
        return error() << "has type '" << typeText(type)
                       << "', which is neither a dtype nor a type variable of this op";
      if (def.getBody()->getArgument(parameter.getArgument()).getType() !=
          (parameter.isTensor() ? opsmith::TensorType::get(def.getContext()) : type))
        return error() << "is declared twice";
    }
    if (failed(verifyDims(def, parameter)))
      return failure();
  }
  return success();
}

static LogicalResult verifyClauses(DefOp def) {
  for (ClauseAttr clause : def.getClauses()) {
    if (failed(verifySizeExpr(def, def.getLoc(), clause.getExpr(), !clause.isLet())))
      return failure();
    if (clause.isLet() &&
        failed(verifySizeExpr(def, def.getLoc(),
                              ExprAttr::operand(def.getContext(), clause.getTarget()), false)))
      return failure();
    if (clause.isLet())
      continue;
    for (StringRef name : parseMessage(clause.getMessage()).names)
      if (!findSize(def, name))
        return def.emitError() << "the message " << clause.getMessage() << " shows '" << name
                               << "', which is not a size; write {{ for a brace";
  }
  return success();
}

LogicalResult DefOp::verify() {
  // The compiler names an op's instances `name.dtype`.
  if (!isIdentifier(getSymName().split('.').first))
    return emitError() << "an op must be named with letters, digits and underscores, and no "
                          "leading digit";
  return success(succeeded(verifyStructure(*this)) && succeeded(verifyParameters(*this)) &&
                 succeeded(verifyVariables(*this)) && succeeded(verifyClauses(*this)) &&
                 succeeded(orderSizes(*this)));
}

/// Checks that nothing is read before it has a value, and that every result gets one.
LogicalResult DefOp::verifyRegions() {
  DenseSet<ParameterAttr> written;
  auto hasValue = [&](ParameterAttr tensor) {
    return !tensor.is(ParameterKind::Result) || written.contains(tensor);
  };
  for (const Statement &statement : statementsOf(*this)) {
    auto scatter = dyn_cast<ScatterOp>(statement.getOp());
    for (const Access &access : statement.getAccesses()) {
      bool reads = !access.writes || (scatter && !scatter.getInitial());
      if (reads && !hasValue(access.tensor))
        return (access.writes ? statement.getOp() : access.op)->emitError()
               << "'%" << access.tensor.getName().getValue() << "' has no values yet"
               << (access.writes ? "; give the scatter a 'from'" : "");
    }
    written.insert_range(statement.getOutputs());
  }
  for (ParameterAttr parameter : getParameters())
    if (parameter.isTensor() && !hasValue(parameter))
      return mlir::emitError(locationOf(*this, parameter))
             << "no statement writes the result '%" << parameter.getName().getValue() << "'";
  return success();
}

} // namespace opsmith
