// A def's accessors.
#include "dialects/support/Ops.h"
#include "dialects/support/Walks.h"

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

SmallVector<ExclusionAttr> DefOp::getExclusions() {
  if (!getExclusionList())
    return {};
  return llvm::to_vector(getExclusionList()->getAsRange<ExclusionAttr>());
}

StringRef DefOp::getArgumentName(unsigned position) {
  return cast<StringAttr>(getNames()[position]).getValue();
}

SmallVector<DefOp, 4> DefOp::getOverloads() {
  if (!(*this)->getBlock())
    return {*this};
  return llvm::filter_to_vector<4>((*this)->getBlock()->getOps<DefOp>(),
                                   [&](DefOp other) { return other.getDefName() == getDefName(); });
}

static SmallVector<TempOp> tempsOf(DefOp def) {
  SmallVector<TempOp> temps;
  def.walk([&](TempOp temp) { temps.push_back(temp); });
  return temps;
}

static ParameterAttr describeTemp(DefOp def, TempOp temp, size_t number) {
  MLIRContext *context = def.getContext();
  auto dims = llvm::map_to_vector(exprsOf(temp.getDims()), [&](ExprAttr dim) {
    return dim.substitute([&](unsigned i) {
      return ExprAttr::operand(context, cast<BlockArgument>(temp.getIndices()[i]).getArgNumber());
    });
  });
  return ParameterAttr::get(context, temp.getLabelAttr(),
                            temp->getParentOfType<ForOp>() ? ParameterKind::PrivateTemp
                                                           : ParameterKind::Temp,
                            static_cast<int>(def.getBody()->getNumArguments() + number),
                            temp.getElement(), arrayOf(context, dims), {}, {}, {}, false, false);
}

SmallVector<ParameterAttr> DefOp::getTemps() {
  SmallVector<ParameterAttr> temps;
  for (TempOp temp : tempsOf(*this))
    temps.push_back(describeTemp(*this, temp, temps.size()));
  return temps;
}

Type derive(Type type, bool isComplex) {
  if (std::optional<DType> dtype = dtypeOf(type))
    return typeOf(type.getContext(), dtype_in_form(*dtype, isComplex ? FORM_COMPLEX : FORM_REAL));
  if (auto derived = dyn_cast<DerivedType>(type))
    type = derived.getVariable();
  auto variable = dyn_cast<VariableType>(type);
  return variable ? DerivedType::get(type.getContext(), variable, isComplex) : type;
}

Type DefOp::getDerived(Type type, bool isComplex) {
  auto derived = dyn_cast<DerivedType>(type = derive(type, isComplex));
  return derived && getPossible(derived) == getPossible(derived.getVariable())
             ? derived.getVariable()
             : type;
}

bool DefOp::callsRoutines() { return containsOp<ExternOp>(*this); }

bool DefOp::hasLoops() { return !getBody()->getOps<ViewOp>().empty(); }

DTypeSet DefOp::getPossible(Type type) {
  if (auto derived = dyn_cast<DerivedType>(type)) {
    DTypeSet possible = 0;
    for (DType dtype : membersOf(getPossible(derived.getVariable())))
      possible |= 1U << dtype_in_form(dtype, derived.getIsComplex() ? FORM_COMPLEX : FORM_REAL);
    return possible;
  }
  if (std::optional<DType> dtype = dtypeOf(type))
    return 1U << *dtype;
  std::optional<unsigned> variable = findVariable(type);
  return variable ? getVariables()[*variable].getAllowed() : 0;
}

ParameterAttr DefOp::getTensor(Value value) {
  if (auto temp = value.getDefiningOp<TempOp>()) {
    SmallVector<TempOp> temps = tempsOf(*this);
    return describeTemp(*this, temp, llvm::find(temps, temp) - temps.begin());
  }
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
                  !parameter.getOptional() && parameter.getElementType() == type;
         });
}

bool DefOp::isPack(unsigned position) {
  return findPackLet(position) || llvm::any_of(getParameters(), [&](ParameterAttr parameter) {
           return llvm::any_of(parameter.getPacks(),
                               [&](ExprAttr pack) { return pack.getPosition() == position; });
         });
}

ParameterAttr DefOp::findPerDimension(unsigned position) {
  for (ParameterAttr parameter : getParameterList().getAsRange<ParameterAttr>())
    if (parameter.is(ParameterKind::PerDimension) &&
        std::cmp_equal(parameter.getArgument(), position))
      return parameter;
  return {};
}

ClauseAttr DefOp::findPackLet(unsigned position) {
  for (ClauseAttr clause : getClauseList().getAsRange<ClauseAttr>())
    if (clause.getPerDimension() && clause.isLet() && std::cmp_equal(clause.getTarget(), position))
      return clause;
  return {};
}

ParameterAttr DefOp::findArranger(ParameterAttr tensor) {
  for (ParameterKind kind : {ParameterKind::Permutation, ParameterKind::Reversal})
    if (ParameterAttr arranger = findAbout(kind, tensor.getArgument()))
      return arranger;
  SmallVector<ExprAttr, 2> packs = tensor.getPacks();
  return packs.size() < 2 ? ParameterAttr()
                          : findAbout(ParameterKind::Axes, packs[1].getPosition());
}

SmallVector<ParameterAttr> DefOp::getArranged() {
  return llvm::filter_to_vector(
      getParameters(), [&](ParameterAttr each) { return each.isTensor() && findArranger(each); });
}

ParameterAttr DefOp::findAbout(ParameterKind kind, unsigned position) {
  for (ParameterAttr parameter : getParameters())
    if (parameter.is(kind) &&
        llvm::is_contained(parameter.getDims(), ExprAttr::operand(getContext(), position)))
      return parameter;
  return {};
}

SmallVector<ParameterAttr> DefOp::getLists(ExprAttr length) {
  return llvm::filter_to_vector(
      getParameters(), [&](ParameterAttr parameter) { return parameter.getLength() == length; });
}

/// `pairs` is the def's `each` attribute: a size's position, its sum's position, and so on. Looks
/// for `position` among the sizes (side 0) or the sums (side 1), and returns its partner.
static std::optional<int32_t> findPartner(ArrayRef<int32_t> pairs, size_t side, unsigned position) {
  for (size_t i = side; i < pairs.size(); i += 2)
    if (std::cmp_equal(pairs[i], position))
      return pairs[i ^ 1];
  return std::nullopt;
}

bool DefOp::isEach(unsigned position) { return findPartner(getEach(), 0, position).has_value(); }

std::optional<unsigned> DefOp::findSum(unsigned position) {
  int32_t sum = findPartner(getEach(), 0, position).value_or(-1);
  return sum < 0 ? std::nullopt : std::optional<unsigned>(sum);
}

std::optional<unsigned> DefOp::findSummed(unsigned position) {
  return findPartner(getEach(), 1, position);
}

ExprAttr DefOp::getEachDim(ParameterAttr list) {
  for (ExprAttr dim : list.getDims())
    if (list.getLength() && (dim.is(ExprKind::Operand) || dim.isPack()) &&
        isEach(dim.getPosition()))
      return dim;
  return {};
}

ParameterAttr DefOp::findEachOwner(unsigned position) {
  for (ParameterAttr parameter : getParameters())
    if (ExprAttr dim = getEachDim(parameter); dim && dim.getPosition() == position)
      return parameter;
  return {};
}

} // namespace opsmith
