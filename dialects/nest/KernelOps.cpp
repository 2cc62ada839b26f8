// The ops between a nest and a GPU kernel.
#include "dialects/support/Ops.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

LogicalResult GridOp::verify() {
  if (getOperation()->getParentOp()->getName().getStringRef() != "gpu.func" ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError() << "must be directly in a gpu.func, with indices as its cursors";
  return getKernel().verifyCursors(*this, getBody()->getNumArguments());
}

LogicalResult LaunchOp::verify() { return getKernel().verifyCursors(*this, getBases().size()); }

LogicalResult SweepOp::verify() {
  auto isOuterGroup = [](int32_t group) { return group >= 0 && group < GROUP_DEPTH; };
  if (!llvm::all_of(getGroups(), isOuterGroup) || (!getRange().empty() && getRange().size() != 2))
    return emitOpError() << "needs a group for each axis of its root, and both ends of a range";
  return success();
}

} // namespace opsmith
