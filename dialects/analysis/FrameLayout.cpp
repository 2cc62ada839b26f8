#include "dialects/analysis/FrameLayout.h"

using namespace mlir;

namespace opsmith {

unsigned namedRank(ParameterAttr tensor) {
  return tensor.getDims().size() - (tensor.getPack() ? 1 : 0);
}

FrameLayout::FrameLayout(DefOp def) {
  for (BlockArgument size : def.getBody()->getArguments()) {
    if (!size.getType().isIndex())
      continue;
    sizes[size.getArgNumber()] = slotCount;
    slotCount += def.isPack(size.getArgNumber()) ? PACK_SLOTS : 1;
  }
  for (ParameterAttr parameter : def.getParameters()) {
    parameters[parameter] = slotCount;
    if (parameter.isTensor())
      slotCount = ofPackStrides(parameter) + (parameter.getPack() ? OPSMITH_MAX_RANK : 0);
    else
      slotCount += parameter.holdsIndices() ? namedRank(parameter) : SCALAR_SLOTS;
  }
}

} // namespace opsmith
