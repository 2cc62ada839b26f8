#include "compiler/loops/Hoisting.h"
#include "codegen/common/Passes.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {

static bool isAlwaysInRange(const Subscript &subscript) {
  int64_t index = constantOf(subscript.index).value_or(-1);
  return subscript.spans() || (index >= 0 && index < constantOf(subscript.extent));
}

void hoistReads(LoopOp root) {
  for (GetOp read : collect<GetOp>(root)) {
    View view(read.getView());
    if (read.getMask() || view.isTabled() || mayWrite(root, view) ||
        !llvm::all_of(ViewAccess(read).getSubscripts(), isAlwaysInRange))
      continue;
    for (auto loop = dyn_cast<LoopOp>(read->getParentOp());
         loop && loop != root &&
         llvm::none_of(read->getOperands(), [&](Value each) { return isDefinedIn(loop, each); });
         loop = dyn_cast<LoopOp>(read->getParentOp()))
      read->moveBefore(loop);
  }
}

} // namespace opsmith
