#include "dialects/analysis/Exclusions.h"
#include "dialects/analysis/ScalarEvaluator.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// `within` has the dtypes for which the op uses the number.
using LiteralVisitor =
    function_ref<void(Operation *op, Attribute literal, Type type, DTypeSet within)>;

/// Visits each number in the def's body. Defaults of scalars are left to the runtime, which checks
/// one when a call uses it. Only a hexadecimal default is visited, since the runtime cannot see how
/// it was spelled.
static void forEachLiteral(DefOp def, LiteralVisitor visitor) {
  auto visit = [&](Operation *op, Attribute literal, Type type, DTypeSet within = dtypes::any) {
    if (literal)
      visitor(op, literal, type, within);
  };
  for (ParameterAttr parameter : def.getParameters())
    if (Attribute fallback = parameter.getFallback();
        parameter.is(ParameterKind::Scalar) && fallback && isHexadecimal(fallback))
      visit(def, fallback, parameter.getElementType(), dtypes::inexact);
  def.walk([&](Operation *op) {
    if (auto constant = dyn_cast<ConstantOp>(op))
      visit(op, constant.getValue(), constant.getType());
    if (auto load = dyn_cast<LoadOp>(op))
      visit(op, load.getLiteralAttr(), load.getType());
    if (auto scatter = dyn_cast<ScatterOp>(op))
      visit(op, scatter.getInitialAttr(), def.getTensor(scatter.getTarget()).getElementType());
    if (auto reduce = dyn_cast<ReduceOp>(op))
      for (auto [identity, type] : llvm::zip(reduce.getIdentities(), reduce.getResultTypes()))
        visit(op, identity, type);
    if (auto routine = dyn_cast<ExternOp>(op))
      for (PassedAttr passed : routine.getPassed())
        if (passed.is(Passing::Scalar))
          visit(op, passed.getLiteral(), passed.getType(),
                passed.getType() == routine.getSelector() ? ~passed.getSkipped() : dtypes::any);
  });
}

/// Why the number cannot be of the dtype, or nothing if it can. The infinities are the least and
/// the greatest value of every dtype.
static std::optional<std::string> findMisfit(Attribute literal, DType dtype) {
  long double value = literalValue(literal);
  if (isHexadecimal(literal) && dtypes::inexact >> dtype & 1)
    return literalText(literal) + " could be an integer or the bits of a " +
           dtype_info[dtype].name + "; write it in decimal, or as inf or nan";
  if (std::isinf(value) ||
      (dtype == DTYPE_BOOL ? value == 0 || value == 1 : number_fits(value, dtype)))
    return std::nullopt;
  return "the number " + literalText(literal) + " does not fit in " + dtype_info[dtype].name;
}

/// Narrows the exclusion to the instances in which the type is in the set. Returns false if there
/// is no such instance.
static bool narrow(Exclusion &exclusion, DefOp def, Type type, DTypeSet set) {
  auto derived = dyn_cast<DerivedType>(type);
  std::optional<unsigned> variable = def.findVariable(derived ? derived.getVariable() : type);
  if (!variable)
    return def.getPossible(type) & set;
  DTypeForm form = !derived ? FORM_SAME : derived.getIsComplex() ? FORM_COMPLEX : FORM_REAL;
  DTypeSet &own = exclusion.dtypes[*variable];
  for (DType dtype : membersOf(own))
    if (!(set >> dtype_in_form(dtype, form) & 1))
      own &= ~(1U << dtype);
  return own;
}

std::vector<Exclusion> exclusionsOf(DefOp def) {
  auto allowed =
      llvm::map_to_vector<4>(def.getVariables(), std::mem_fn(&TypeVariableAttr::getAllowed));
  std::vector<Exclusion> exclusions;
  for (ExclusionAttr clause : def.getExclusions()) {
    Exclusion exclusion{allowed, clause.getMessage().str(), def};
    if (llvm::all_of(llvm::zip(clause.getTypes(), clause.getSets()), [&](auto pair) {
          return narrow(exclusion, def, std::get<0>(pair), std::get<1>(pair));
        }))
      exclusions.push_back(exclusion);
  }
  DenseMap<Type, DTypeSet> excluded;
  forEachLiteral(def, [&](Operation *op, Attribute literal, Type type, DTypeSet within) {
    for (DType dtype : membersOf(def.getPossible(type) & within & ~excluded[type]))
      if (std::optional<std::string> reason = findMisfit(literal, dtype)) {
        exclusions.push_back({allowed, *reason, op, literal, type});
        narrow(exclusions.back(), def, type, 1U << dtype);
        excluded[type] |= 1U << dtype;
      }
  });
  return exclusions;
}

const Exclusion *findExclusion(ArrayRef<Exclusion> exclusions, const Instance &instance) {
  const Exclusion *found = llvm::find_if(exclusions, [&](const Exclusion &exclusion) {
    return llvm::equal(exclusion.dtypes, instance,
                       [](DTypeSet set, DType dtype) { return set >> dtype & 1; });
  });
  return found == exclusions.end() ? nullptr : found;
}

/// Release 0.1.0 converted a number as `cast` does. Returns the result, if it is the same for all
/// of the dtypes. A half kept a large number in f32, which no number that fits can stand for.
static std::optional<std::string> findFormerValue(Attribute literal, DTypeSet set) {
  long double value = literalValue(literal);
  SmallVector<std::string> texts;
  for (DType dtype : membersOf(set)) {
    if (dtypes::halves >> dtype & 1 && !number_fits(value, dtype))
      return std::nullopt;
    texts.push_back(number_fits(value, dtype) || !(dtypes::inexact >> dtype & 1)
                        ? describe(evaluateLiteral(literal, dtype), /*digits=*/20)
                    : value < 0 ? "-inf"
                                : "inf");
  }
  return llvm::all_equal(texts) ? std::optional(texts.front()) : std::nullopt;
}

LogicalResult verifyExclusions(DefOp def) {
  std::vector<Exclusion> exclusions = exclusionsOf(def);
  if (exclusions.empty() || !instancesOf(def, dtypes::any).empty())
    return success();
  // The widest dtypes make the clearest case.
  Instance widest = llvm::map_to_vector<4>(def.getVariables(), [](TypeVariableAttr variable) {
    return membersOf(variable.getAllowed()).back();
  });
  const Exclusion &exclusion = *findExclusion(exclusions, widest);
  InFlightDiagnostic error = exclusion.op->emitError() << exclusion.reason;
  if (!widest.empty() && !(exclusion.type && dtypeOf(exclusion.type)))
    error << ", and the op is refused for its other dtypes too";
  if (exclusion.literal)
    if (auto former = findFormerValue(exclusion.literal, def.getPossible(exclusion.type)))
      offerUpgrade(error, literalText(exclusion.literal), *former);
  return error;
}

} // namespace opsmith
