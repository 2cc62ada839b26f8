// Gives each iteration's scratch a slice of one that all threads share.
//
//   loop parallel(%i < %m) {                    %t = scratch [%m, %n]
//     %t = scratch [%n]                  =>     loop parallel(%i < %m) {
//     ... get %t[%j]                              ... get %t[%i, %j]
//
// A GPU's threads have no memory of their own whose size a call could choose. The iterations of a
// sequential loop share one slice. So do those of a ragged one, whose extent cannot size a slice,
// and which therefore becomes sequential.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/Iterations.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_EXPANDSCRATCH
#include "compiler/Passes.h.inc"

static void expandIn(LoopOp loop) {
  auto all = llvm::to_vector(loop.getBody()->getOps<ScratchOp>());
  if (all.empty() || (loop.isParallel() && !hasRaggedAxis(loop.getAxes(), rootOf(loop)))) {
    llvm::for_each(all, expandScratch);
    return;
  }
  setKinds(loop, AxisKind::Sequential);
  for (ScratchOp scratch : all)
    scratch->moveBefore(loop);
}

namespace {

struct ExpandScratchPass : impl::ExpandScratchBase<ExpandScratchPass> {
  // Inner loops come first, so a scratch moves out one loop at a time.
  void runOnOperation() override { llvm::for_each(collect<LoopOp>(getOperation()), expandIn); }
};

} // namespace
} // namespace opsmith
