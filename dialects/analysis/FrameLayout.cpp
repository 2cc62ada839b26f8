#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/PerDimension.h"

using namespace mlir;

namespace opsmith {

unsigned namedRank(ParameterAttr tensor) {
  return tensor.getDims().size() - tensor.getPacks().size();
}

int32_t namedDimsBefore(ParameterAttr tensor, size_t pack) {
  int32_t named = 0;
  for (ExprAttr dim : tensor.getDims())
    if (!dim.isPack())
      ++named;
    else if (pack-- == 0)
      break;
  return named;
}

/// The axis counts in the first tensor that has a dimension between the two packs. For `stack`,
/// that is the result. If there is none, it counts in `tensor`.
AxisCount countAxisIn(DefOp def, ParameterAttr tensor) {
  SmallVector<ParameterAttr> parameters = def.getParameters();
  const auto *found = llvm::find_if(parameters, [&](ParameterAttr other) {
    return other.getPacks() == tensor.getPacks() &&
           namedDimsBefore(other, 1) > namedDimsBefore(other, 0);
  });
  ParameterAttr counted = found == parameters.end() ? tensor : *found;
  return {static_cast<int32_t>(namedRank(counted)), namedDimsBefore(counted, 0)};
}

int64_t runCapacity(DefOp def, ExprAttr length) {
  return RUN_WORDS / std::max<int64_t>(1, llvm::count_if(def.getLists(length),
                                                         std::mem_fn(&ParameterAttr::isTensor)));
}

static int64_t slotsOfSize(DefOp def, unsigned position) {
  if (variesByDimension(def, position))
    return PACK_SLOTS;
  if (def.isEach(position))
    return EACH_SLOTS;
  return def.getLists(ExprAttr::operand(def.getContext(), position)).empty() ? 1 : LENGTH_SLOTS;
}

FrameLayout::FrameLayout(DefOp def) {
  for (BlockArgument size : def.getBody()->getArguments()) {
    if (!size.getType().isIndex())
      continue;
    sizes[size.getArgNumber()] = slotCount;
    slotCount += slotsOfSize(def, size.getArgNumber());
  }
  for (ParameterAttr parameter : def.getParameters()) {
    parameters[parameter] = slotCount;
    if (parameter.is(ParameterKind::PerDimension))
      parameters[parameter] = ofSize(parameter.getArgument());
    else if (parameter.isTensor() && parameter.getLength())
      slotCount = ofTail(parameter) + runCapacity(def, parameter.getLength());
    else if (parameter.isTensor())
      slotCount = ofTail(parameter) + (parameter.getNumberType() ? NUMBER_SLOTS : 0);
    else if (parameter.is(ParameterKind::Subscript))
      slotCount += SUBSCRIPT_SLOTS;
    else
      slotCount += parameter.is(ParameterKind::Scalar) ? SCALAR_SLOTS : namedRank(parameter);
  }
}

} // namespace opsmith
