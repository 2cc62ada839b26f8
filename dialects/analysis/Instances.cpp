#include "dialects/analysis/Instances.h"
#include "dialects/analysis/Exclusions.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {

std::vector<Instance> instancesOf(DefOp def, DTypeSet wanted) {
  std::vector<Instance> instances(1);
  for (TypeVariableAttr variable : def.getVariables()) {
    std::vector<Instance> longer;
    for (const Instance &instance : instances)
      for (DType dtype : membersOf(variable.getAllowed() & wanted))
        longer.emplace_back(instance).push_back(dtype);
    instances = std::move(longer);
  }
  std::vector<Exclusion> exclusions = exclusionsOf(def);
  std::erase_if(instances, [&](const Instance &each) { return findExclusion(exclusions, each); });
  return instances;
}

Type concreteType(DefOp def, const Instance &instance, Type type) {
  if (auto derived = dyn_cast<DerivedType>(type))
    return derive(concreteType(def, instance, derived.getVariable()), derived.getIsComplex());
  std::optional<unsigned> variable = def.findVariable(type);
  return variable ? typeOf(def.getContext(), instance[*variable]) : type;
}

/// Zero has the same bits in every dtype.
static bool isAbsentOrZero(Attribute literal) {
  if (auto real = dyn_cast_or_null<FloatAttr>(literal))
    return real.getValue().isPosZero();
  return !literal || cast<IntegerAttr>(literal).getValue().isZero();
}

/// Whether the op computes the same bits from signed integers as from unsigned ones.
static bool ignoresSign(Operation *op) {
  auto wraps = [](Attribute literal) { return !isa_and_present<FloatAttr>(literal); };
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](LoadOp load) { return wraps(load.getLiteralAttr()); })
      .Case([&](ConstantOp constant) { return wraps(constant.getValue()); })
      .Case([](CompareOp compare) { return compare.getComparison() <= Comparison::Ne; })
      .Case([&](ReduceOp reduce) {
        return llvm::all_of(reduce.getIdentities(), wraps) &&
               llvm::all_of(reduce.getCombiners().getAsValueRange<CombinerAttr>(),
                            [](Combiner combiner) { return combiner <= Combiner::Mul; });
      })
      .Default(isa<AddOp, SubOp, MulOp, NegOp, ConjOp, AndOp, OrOp, XorOp, NotOp, ShlOp, PopcountOp,
                   ClzOp, FloorOp, CeilOp, RoundOp, TruncOp, IsNanOp, IsInfOp>(op));
}

/// Whether a cast gives the same bits if the integer dtype, at one of its ends, is unsigned. The
/// sign of the source matters when it is extended, and that of the target when a float saturates.
static bool castIgnoresSign(CastOp op, Type from, Type to, Type dtype) {
  if (to == dtype)
    return from.isIntOrIndex();
  // If the result is only tested for zero, it does not matter how the source is extended.
  bool isTestedForZero = llvm::all_of(op->getUsers(), [](Operation *user) {
    return isa<CastOp>(user) && user->getResult(0).getType().isInteger(1);
  });
  return isa<IntegerType>(to) ? byteWidth(to) <= byteWidth(from) : !to.isIndex() && isTestedForZero;
}

/// Whether an unsigned integer of the same width could stand in for the dtype.
static bool isOnlyBits(DefOp def, const Instance &instance, Type dtype) {
  auto isIt = [&](Type type) { return concreteType(def, instance, type) == dtype; };
  // The runtime hands over a half as an f32, which has yet to be rounded.
  for (ParameterAttr parameter : def.getParameters())
    if (Type scalar = parameter.is(ParameterKind::Scalar) ? parameter.getElementType()
                                                          : parameter.getNumberType();
        scalar && isIt(scalar) && (isHalf(dtype) || isa<ComplexType>(dtype)))
      return false;

  // For `%x: T[...] or f32`, the runtime binds a number as a tensor of f32, so f32 needs its own
  // instance.
  if (llvm::any_of(def.getParameters(),
                   [&](ParameterAttr parameter) { return parameter.getNumberType() == dtype; }))
    return false;

  auto moves = [&](Operation *op) {
    bool isInteger = isa<IntegerType>(dtype) && !dtype.isInteger(1);
    if (isInteger && ignoresSign(op))
      return true;
    if (auto load = dyn_cast<LoadOp>(op))
      return isAbsentOrZero(load.getLiteralAttr());
    if (auto constant = dyn_cast<ConstantOp>(op))
      return isAbsentOrZero(constant.getValue());
    if (auto scatter = dyn_cast<ScatterOp>(op->getParentOp()); scatter && isa<PutOp>(op))
      return scatter.getCombiner() == Combiner::Set && isAbsentOrZero(scatter.getInitialAttr());
    if (auto cast = dyn_cast<CastOp>(op)) {
      Type from = concreteType(def, instance, cast.getInput().getType());
      Type to = concreteType(def, instance, cast.getType());
      return from == to || (isInteger && castIgnoresSign(cast, from, to, dtype));
    }
    return isa<YieldOp, StoreOp, IterateOp, SelectOp, BitcastOp>(op);
  };
  return !anyOp(def, [&](Operation *op) {
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    // A dtype that the source spells out cannot be replaced with the variables.
    return llvm::any_of(types, isIt) && (!moves(op) || llvm::is_contained(types, dtype));
  });
}

static bool derivesTypes(DefOp def) {
  bool derives = false;
  AttrTypeWalker walker;
  walker.addWalk([&](DerivedType) { derives = true; });
  def.walk([&](Operation *op) {
    walker.walk(op->getAttrDictionary());
    for (Type type : op->getResultTypes())
      walker.walk(type);
  });
  return derives;
}

Instance representativeOf(DefOp def, const Instance &instance) {
  if (def.callsRoutines() || derivesTypes(def))
    return instance;
  return llvm::map_to_vector<4>(instance, [&](DType dtype) {
    DLDataType bits = {kDLUInt, dtype_info[dtype].dlpack.bits, 1};
    bool shares =
        dtype_number(bits) >= 0 && isOnlyBits(def, instance, typeOf(def.getContext(), dtype));
    return shares ? dtype_number(bits) : dtype;
  });
}

static std::string overloadName(DefOp def) {
  auto overloads = def.getOverloads();
  auto number = llvm::find(overloads, def) - overloads.begin();
  return def.getDefName().str() + (number ? "." + std::to_string(number) : "");
}

std::string instanceName(DefOp def, const Instance &instance) {
  std::string name = overloadName(def);
  for (DType dtype : instance)
    name.append(".").append(shortNameOf(dtype));
  return instance.empty() ? name + ".only" : name;
}

std::string solverName(DefOp def) { return overloadName(def) + ".solve"; }

DefOp instantiate(DefOp def, const Instance &instance) {
  DefOp clone = def.clone();
  clone.removeExclusionListAttr();
  clone.removeSpecializedAttr();
  clone.removeSpecializedValuesAttr();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) { return concreteType(def, instance, type); });
  replacer.recursivelyReplaceElementsIn(clone, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  clone.setDefName(instanceName(def, instance));
  clone.setVariableListAttr(ArrayAttr::get(def.getContext(), {}));
  return clone;
}

} // namespace opsmith
