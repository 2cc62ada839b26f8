#include "compiler/loops/Flags.h"
#include "codegen/common/Passes.h"

using namespace mlir;

namespace opsmith {

WriteOp raiseFlagIf(IndexBuilder &b, FailIfOp failure, Value flag, Value raised) {
  Value zero = b.index(0);
  IRMapping copies;
  Operation *root = b.clone(*rootOf(failure), copies);
  auto own = cast<FailIfOp>(copies.lookup(failure.getOperation()));
  for (Operation *op = own; op != root;) {
    auto loop = cast<LoopOp>(op = op->getParentOp());
    setKinds(loop, AxisKind::Parallel);
    loop.setIdempotent(true);
  }
  IndexBuilder inside(own);
  auto write = WriteOp::create(inside, raised, flag, zero, own.getCondition());
  for (FailIfOp each : collect<FailIfOp>(root))
    each.erase();
  eraseUnused(root);
  return write;
}

} // namespace opsmith
