// Erases each def that has an `extern`. A C routine cannot run on a GPU, so the op gets no kernel
// there, and the runtime refuses a call with tensors on one.
#include "compiler/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_DROPROUTINES
#include "compiler/Passes.h.inc"

namespace {

struct DropRoutinesPass : impl::DropRoutinesBase<DropRoutinesPass> {
  void runOnOperation() override {
    for (DefOp def : llvm::make_early_inc_range(getOperation().getOps<DefOp>()))
      if (def.callsRoutines())
        def.erase();
  }
};

} // namespace
} // namespace opsmith
