// Where each of a def's values lives in a call's frame. runtime/generated.h describes the slots.
// The layout does not depend on dtypes, so all instances of an op share it.
#ifndef OPSMITH_DIALECTS_ANALYSIS_FRAMELAYOUT_H
#define OPSMITH_DIALECTS_ANALYSIS_FRAMELAYOUT_H

#include "dialects/support/Ops.h"
#include "runtime/generated.h"

namespace opsmith {

/// The number of a tensor's dimensions outside its packs.
unsigned namedRank(ParameterAttr tensor);
/// The number of those dimensions that stand before pack 0 or pack 1. If the tensor has no such
/// pack, all of them count.
int32_t namedDimsBefore(ParameterAttr tensor, size_t pack);

/// How the value of an `axis` parameter divides the dimensions between two packs. It counts in a
/// tensor such as `T[%n, *%before, %k, *%after]`, which has 2 dimensions outside its packs
/// (`namedRank`), and 1 of them before the first pack (`position`).
struct AxisCount {
  int32_t namedRank, position;
};
/// `tensor` is the input that defines the two packs.
AxisCount countAxisIn(DefOp def, ParameterAttr tensor);

/// The most items in a run of the lists of that length.
int64_t runCapacity(DefOp def, ExprAttr length);

class FrameLayout {
public:
  explicit FrameLayout(DefOp def);

  int64_t getSlotCount() const { return slotCount; }
  /// The first slot of a size or a pack, which holds its value or its element count.
  int64_t ofSize(unsigned position) const { return sizes.lookup(position); }
  /// The first slot of an argument as it was passed. An `index<%pack>` has only those of its size.
  int64_t ofParameter(ParameterAttr parameter) const { return parameters.lookup(parameter); }
  int64_t ofExtent(ParameterAttr tensor, unsigned dim) const {
    return ofParameter(tensor) + TENSOR_DIMS + 2 * static_cast<int64_t>(dim);
  }
  int64_t ofStride(ParameterAttr tensor, unsigned dim) const { return ofExtent(tensor, dim) + 1; }
  int64_t ofPackStrides(ParameterAttr tensor, size_t pack) const {
    return ofExtent(tensor, namedRank(tensor)) + static_cast<int64_t>(pack) * OPSMITH_MAX_RANK;
  }
  /// The first slot after the tensor's strides. It holds a list's table of pointers, or the number
  /// that was passed in the tensor's place.
  int64_t ofTail(ParameterAttr tensor) const {
    return ofPackStrides(tensor, tensor.getPacks().size());
  }

private:
  llvm::DenseMap<unsigned, int64_t> sizes;
  llvm::DenseMap<ParameterAttr, int64_t> parameters;
  int64_t slotCount = FRAME_HEADER;
};

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_FRAMELAYOUT_H
