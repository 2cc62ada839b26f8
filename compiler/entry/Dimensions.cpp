#include "compiler/entry/Dimensions.h"
#include "codegen/common/Memory.h"

using namespace mlir;

namespace opsmith {

Value PackSlots::getAddress() const { return SlotAddressOp::create(b, b.pointerType(), first); }

Index PackSlots::getRank() const {
  return b(SlotOp::create(b, b.getIndexType(), first + PACK_RANK));
}

Value PackSlots::addressOfDim(Index dim) const {
  return addBytes(b, getAddress(), (dim + PACK_DIMS) * wordBytes);
}

Index PackSlots::load(Index dim) const { return loadWord(b, addressOfDim(dim), 0); }

void PackSlots::store(Index dim, Index value) const { storeWord(b, addressOfDim(dim), 0, value); }

void PackSlots::forEachDim(function_ref<void(Index)> body) const {
  Value begin = b.index(0), end = getRank();
  b.loop(begin, end, b.index(1), body);
}

} // namespace opsmith
