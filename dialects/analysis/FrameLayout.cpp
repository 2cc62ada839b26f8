#include "dialects/analysis/FrameLayout.h"

using namespace mlir;

namespace opsmith {

unsigned namedRank(ParameterAttr tensor) {
  return tensor.getDims().size() - tensor.getPacks().size();
}

int64_t runCapacity(DefOp def, ExprAttr length) {
  return RUN_WORDS / std::max<int64_t>(1, llvm::count_if(def.getLists(length),
                                                         std::mem_fn(&ParameterAttr::isTensor)));
}

static int64_t slotsOfSize(DefOp def, unsigned position) {
  if (def.isPack(position))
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
    if (parameter.isTensor() && parameter.getLength())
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
