// In an instance that is specialized, replaces each marked size by its value.
//
//   def @blur.f32.5(...) specialize %k for 5 {
//     loop reduce(%p < %k) {...}                 =>   loop reduce(%p < 5) {...}
//
// Later passes can then unroll the loop. The prologue's checks keep the sizes as they were, and so
// does an `extern`.
#include "compiler/Passes.h"
#include "dialects/loop/Loops.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FIXSIZES
#include "compiler/Passes.h.inc"

static void fixSizes(DefOp def) {
  IndexBuilder b(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  for (auto [position, value] : llvm::zip(def.getSpecialized(), def.getSpecializedValues()))
    def.getBody()->getArgument(position).replaceUsesWithIf(b.index(value), [](OpOperand &use) {
      return isa<ScratchOp, ExprOp>(use.getOwner()) || rootOf(use.getOwner());
    });
}

namespace {

struct FixSizesPass : impl::FixSizesBase<FixSizesPass> {
  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      if (def.isInstance())
        fixSizes(def);
  }
};

} // namespace
} // namespace opsmith
