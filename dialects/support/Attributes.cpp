// The methods and verifiers of `ExprAttr` and `ParameterAttr`, and the templates of messages.
#include "dialects/support/Ops.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace opsmith {

ExprAttr ExprAttr::constant(MLIRContext *context, int64_t value) {
  return get(context, ExprKind::Constant, value, {});
}

ExprAttr ExprAttr::operand(MLIRContext *context, unsigned position) {
  return get(context, ExprKind::Operand, position, {});
}

ExprAttr ExprAttr::node(ExprKind kind, ArrayRef<ExprAttr> operands) {
  return get(operands.front().getContext(), kind, 0, operands);
}

static bool hasArity(ExprKind kind, size_t count) {
  switch (kind) {
  case ExprKind::Constant:
  case ExprKind::Operand:
    return count == 0;
  case ExprKind::Abs:
  case ExprKind::Neg:
  case ExprKind::Not:
  case ExprKind::Item:
  case ExprKind::Pack:
  case ExprKind::BroadcastPack:
    return count == 1;
  case ExprKind::Min:
  case ExprKind::Max:
  case ExprKind::Factors:
    return count >= 2;
  default:
    return count == 2;
  }
}

LogicalResult ExprAttr::verify(function_ref<InFlightDiagnostic()> emitError, ExprKind kind,
                               int64_t value, ArrayRef<ExprAttr> operands) {
  StringRef name = stringifyExprKind(kind);
  if (!hasArity(kind, operands.size()))
    return emitError() << "'" << name << "' cannot take " << operands.size() << " operand(s)";
  if (kind == ExprKind::Operand && !llvm::isUInt<31>(value))
    return emitError() << "there is no operand " << value;
  bool joinsConditions = kind == ExprKind::And || kind == ExprKind::Or || kind == ExprKind::Not;
  for (ExprAttr operand : operands) {
    if (joinsConditions ? !operand.isCondition() : !operand.isIndex())
      return emitError() << "the operands of '" << name << "' must be "
                         << (joinsConditions ? "conditions" : "index expressions");
    if (kind >= ExprKind::Pack && !operand.is(ExprKind::Operand))
      return emitError() << "a pack must be a name";
  }
  return success();
}

SmallVector<ExprAttr, 4> ExprAttr::getFactors() const {
  return SmallVector<ExprAttr, 4>(is(ExprKind::Factors) ? getOperands() : ArrayRef(*this));
}

SmallVector<unsigned> ExprAttr::getPositions() const {
  llvm::SmallSetVector<unsigned, 12> positions;
  if (is(ExprKind::Operand))
    positions.insert(getPosition());
  for (ExprAttr operand : getOperands())
    positions.insert_range(operand.getPositions());
  return positions.takeVector();
}

ExprAttr ExprAttr::substitute(function_ref<ExprAttr(unsigned)> replace) const {
  if (getOperands().empty())
    return is(ExprKind::Operand) ? replace(getPosition()) : *this;
  return node(getKind(), llvm::map_to_vector(getOperands(), [&](ExprAttr operand) {
                return operand.substitute(replace);
              }));
}

static ExprAttr fold(ExprKind kind, ExprAttr lhs, ExprAttr rhs,
                     std::optional<int64_t> (*apply)(int64_t, int64_t)) {
  if (lhs.is(ExprKind::Constant) && rhs.is(ExprKind::Constant))
    if (std::optional<int64_t> value = apply(lhs.getValue(), rhs.getValue()))
      return ExprAttr::constant(lhs.getContext(), *value);
  return ExprAttr::node(kind, {lhs, rhs});
}

ExprAttr operator+(ExprAttr lhs, ExprAttr rhs) {
  if (lhs.isConstant(0) || rhs.isConstant(0))
    return lhs.isConstant(0) ? rhs : lhs;
  return fold(ExprKind::Add, lhs, rhs, llvm::checkedAdd<int64_t>);
}

ExprAttr operator-(ExprAttr lhs, ExprAttr rhs) {
  return rhs.isConstant(0) ? lhs : fold(ExprKind::Sub, lhs, rhs, llvm::checkedSub<int64_t>);
}

ExprAttr operator*(ExprAttr lhs, ExprAttr rhs) {
  if (lhs.isConstant(0) || rhs.isConstant(1))
    return lhs;
  if (rhs.isConstant(0) || lhs.isConstant(1))
    return rhs;
  return fold(ExprKind::Mul, lhs, rhs, llvm::checkedMul<int64_t>);
}

ExprAttr extentOf(ExprAttr dim) {
  if (dim.isPack())
    return dim[0];
  ExprAttr product = ExprAttr::constant(dim.getContext(), 1);
  for (ExprAttr factor : dim.getFactors())
    product = product * factor;
  return product;
}

SmallVector<ExprAttr> exprsOf(Attribute array) {
  return llvm::to_vector(cast<ArrayAttr>(array).getAsRange<ExprAttr>());
}

ArrayAttr arrayOf(MLIRContext *context, ArrayRef<ExprAttr> exprs) {
  return ArrayAttr::get(context, SmallVector<Attribute>(exprs));
}

static bool holdsExprs(ArrayAttr array) { return llvm::all_of(array, llvm::IsaPred<ExprAttr>); }

static bool fitsAsDefault(ParameterKind kind, size_t count, Attribute fallback) {
  if (kind == ParameterKind::Scalar)
    return isa<IntegerAttr, FloatAttr>(fallback);
  if (kind == ParameterKind::Index || kind == ParameterKind::Indices) {
    auto items = dyn_cast<ArrayAttr>(fallback);
    return items && items.size() == count && holdsExprs(items);
  }
  if (isa<UnitAttr>(fallback))
    return kind == ParameterKind::Axes || kind == ParameterKind::Reversal;
  auto integer = dyn_cast<IntegerAttr>(fallback);
  return integer && integer.getValue().isSignedIntN(64);
}

LogicalResult ParameterAttr::verify(function_ref<InFlightDiagnostic()> emitError, StringAttr,
                                    ParameterKind kind, int, Type, ArrayAttr dims,
                                    Attribute fallback, ExprAttr length, Type numberType,
                                    bool optional, bool stretches) {
  if (!holdsExprs(dims))
    return emitError() << "dimensions must be expressions";
  bool isTensor = kind <= ParameterKind::Result;
  if (length ? !length.is(ExprKind::Operand) || (!isTensor && kind != ParameterKind::Sizes)
             : kind == ParameterKind::Sizes)
    return emitError() << "a list holds tensors or sizes, and its length is a name";
  if (numberType && (kind != ParameterKind::Input || length))
    return emitError() << "only an input tensor can be passed as a number";
  auto isPack = [](Attribute dim) { return cast<ExprAttr>(dim).isPack(); };
  if ((optional || stretches) &&
      (kind != ParameterKind::Input || length || numberType || llvm::any_of(dims, isPack)))
    return emitError() << "only an input tensor without a pack can be '"
                       << (optional ? "optional'" : "broadcast'; a pack is 'broadcast *%name'");
  if (!fallback)
    return success();
  if (isTensor || kind == ParameterKind::Sizes || kind == ParameterKind::Subscript)
    return emitError() << (isTensor && !length ? "a tensor" : "a list or a subscript")
                       << " cannot have a default";
  if (kind == ParameterKind::Permutation)
    return emitError() << "a permutation cannot have a default";
  if (!fitsAsDefault(kind, dims.size(), fallback))
    return emitError() << "the default does not fit the parameter";
  return success();
}

SmallVector<ExprAttr> ParameterAttr::getDims() const { return exprsOf(getDimList()); }

SmallVector<ExprAttr, 2> ParameterAttr::getPacks() const {
  return llvm::filter_to_vector<2>(getDims(), [](ExprAttr dim) { return dim.isPack(); });
}

bool ParameterAttr::broadcasts() const {
  return getStretches() ||
         llvm::any_of(getDims(), [](ExprAttr dim) { return dim.is(ExprKind::BroadcastPack); });
}

std::string escapeMessage(StringRef text) { return llvm::join(llvm::split(text, '{'), "{{"); }

MessageTemplate parseMessage(StringRef message) {
  MessageTemplate parsed;
  while (!message.empty()) {
    if (message.consume_front("{{")) {
      parsed.text += "{{";
    } else if (message.consume_front("}}")) {
      parsed.text += '}';
    } else if (message.consume_front("{")) {
      std::tie(parsed.names.emplace_back(), message) = message.split('}');
      parsed.text += "{}";
    } else {
      parsed.text += message.front();
      message = message.drop_front();
    }
  }
  return parsed;
}

} // namespace opsmith
