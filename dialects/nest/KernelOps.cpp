// The ops between a nest and a GPU kernel.
#include "dialects/support/Ops.h"

using namespace mlir;

namespace opsmith {

LogicalResult GridOp::verify() {
  if (getOperation()->getParentOp()->getName().getStringRef() != "gpu.func" ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError() << "must be directly in a gpu.func, with indices as its cursors";
  return getKernel().verifyCursors(*this, getBody()->getNumArguments());
}

LogicalResult LaunchOp::verify() { return getKernel().verifyCursors(*this, getBases().size()); }

} // namespace opsmith
