// Gives each contraction a loop of its own, where that takes little memory.
//
//   loop parallel(%e) {                        loop parallel(%e, %i, %j) { contract; set %s[...] }
//     loop parallel(%i, %j) {            =>
//       %s = contract; %t = contract           loop parallel(%e, %i, %j) { get %s[...]; contract }
//
// No new scratch is larger than an output. A loop that would need more is left as it is: on a CPU,
// `opsmith-block-loops` has already given it a version that runs in blocks.
//
// In a loop without contractions, a reduction that is the same for many iterations is computed
// once.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Distribution.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_DISTRIBUTELOOPS
#include "compiler/Passes.h.inc"

namespace {

struct DistributeLoopsPass : impl::DistributeLoopsBase<DistributeLoopsPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation()))
      if (root.isParallel() && !contractionsIn(root).empty() && !needsBlocks(root) &&
          collect<SweepOp>(root).empty())
        distribute(root);
    for (LoopOp root : rootsIn(getOperation()))
      if (root.isParallel() && contractionsIn(root).empty() && !containsOp<SweepOp>(root))
        hoistRepeatedReductions(root);
  }
};

} // namespace
} // namespace opsmith
