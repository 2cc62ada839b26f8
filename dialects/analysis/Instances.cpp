#include "dialects/analysis/Instances.h"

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
  return instances;
}

static Type concreteType(DefOp def, const Instance &instance, Type type) {
  std::optional<unsigned> variable = def.findVariable(type);
  return variable ? typeOf(def.getContext(), instance[*variable]) : type;
}

/// Zero has the same bits in every dtype.
static bool isAbsentOrZero(Attribute literal) {
  if (auto real = dyn_cast_or_null<FloatAttr>(literal))
    return real.getValue().isPosZero();
  return !literal || cast<IntegerAttr>(literal).getValue().isZero();
}

static bool isOnlyMoved(DefOp def, const Instance &instance, Type dtype) {
  auto isIt = [&](Type type) { return concreteType(def, instance, type) == dtype; };
  // The runtime hands over a half as an f32, which has yet to be rounded.
  for (ParameterAttr parameter : def.getParameters())
    if (Type scalar = parameter.is(ParameterKind::Scalar) ? parameter.getElementType()
                                                          : parameter.getNumberType();
        scalar && isIt(scalar) && (isHalf(dtype) || isa<ComplexType>(dtype)))
      return false;

  // A number is bound as a tensor of its own dtype, so the two must stay alike.
  if (llvm::any_of(def.getParameters(),
                   [&](ParameterAttr parameter) { return parameter.getNumberType() == dtype; }))
    return false;

  auto moves = [&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      return isAbsentOrZero(load.getLiteralAttr());
    if (auto constant = dyn_cast<ConstantOp>(op))
      return isAbsentOrZero(constant.getValue());
    if (auto scatter = dyn_cast<ScatterOp>(op->getParentOp()); scatter && isa<PutOp>(op))
      return scatter.getCombiner() == Combiner::Set && isAbsentOrZero(scatter.getInitialAttr());
    if (auto cast = dyn_cast<CastOp>(op))
      return isIt(cast.getInput().getType()) && isIt(cast.getType());
    return isa<YieldOp, SelectOp>(op);
  };
  return !def.getBody()
              ->walk([&](Operation *op) {
                SmallVector<Type> types(op->getOperandTypes());
                llvm::append_range(types, op->getResultTypes());
                // A dtype that the source spells out cannot be replaced with the variables.
                bool spoils =
                    llvm::any_of(types, isIt) && (!moves(op) || llvm::is_contained(types, dtype));
                return spoils ? WalkResult::interrupt() : WalkResult::advance();
              })
              .wasInterrupted();
}

Instance representativeOf(DefOp def, const Instance &instance) {
  return llvm::map_to_vector<4>(instance, [&](DType dtype) {
    DLDataType bits = {kDLUInt, dtype_info[dtype].dlpack.bits, 1};
    bool shares =
        dtype_number(bits) >= 0 && isOnlyMoved(def, instance, typeOf(def.getContext(), dtype));
    return shares ? dtype_number(bits) : dtype;
  });
}

std::string instanceName(DefOp def, const Instance &instance) {
  std::string name = def.getSymName().str();
  for (DType dtype : instance)
    name.append(".").append(shortNameOf(dtype));
  return instance.empty() ? name + ".only" : name;
}

std::string solverName(DefOp def) { return def.getSymName().str() + ".solve"; }

DefOp instantiate(DefOp def, const Instance &instance) {
  DefOp clone = def.clone();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](VariableType type) { return concreteType(def, instance, type); });
  replacer.recursivelyReplaceElementsIn(clone, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  clone.setSymName(instanceName(def, instance));
  clone.setVariableListAttr(ArrayAttr::get(def.getContext(), {}));
  return clone;
}

} // namespace opsmith
