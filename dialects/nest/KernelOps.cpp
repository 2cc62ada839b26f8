// The ops between a nest and a GPU kernel.
#include "dialects/support/Ops.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

LogicalResult KernelAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t lanes,
                                 int64_t axes, DenseI64ArrayAttr roles, DenseI64ArrayAttr widths,
                                 int64_t team) {
  if (team > BLOCK_THREADS || !llvm::isPowerOf2_64(team))
    return emitError() << "a team is a power of two of a block's threads";
  if (lanes > WIDEST_ACCESS || !llvm::isPowerOf2_64(lanes) || axes < 1 || axes > MOST_GRID_AXES ||
      roles.size() != widths.size())
    return emitError() << "a kernel has 1, 2, 4, 8 or 16 lanes, 1 to " << int{MOST_GRID_AXES}
                       << " axes, and a role for each width";
  return success();
}

bool KernelAttr::hasRole(int64_t role) const {
  return llvm::any_of(getRoles().asArrayRef(), [&](int64_t roles) { return roles & role; });
}

LogicalResult KernelAttr::verifyCursors(Operation *op, size_t cursors) const {
  if (getRoles().asArrayRef().size() != cursors)
    return op->emitOpError() << "needs a role in its kernel for each cursor";
  return success();
}

LogicalResult GridOp::verify() {
  if (getOperation()->getParentOp()->getName().getStringRef() != "gpu.func" ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError() << "must be directly in a gpu.func, with indices as its cursors";
  return getKernel().verifyCursors(*this, getBody()->getNumArguments());
}

LogicalResult LaunchOp::verify() { return getKernel().verifyCursors(*this, getBases().size()); }

} // namespace opsmith
