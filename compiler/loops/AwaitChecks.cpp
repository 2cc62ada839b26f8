// Turns each check on data into a GPU kernel that raises a flag, for which the host waits.
//
//   loop sequential(%i) {                 if the call may wait {
//     fail_if %bad, ".." or "summary"  =>   loop parallel(%i) { write 1 to %flag if %bad }
//   }                                       refuse_if %flag, "summary" }
//
// The host can tell only that some iteration failed. A call that must not wait, as in a graph
// capture, checks nothing.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Flags.h"
#include "dialects/analysis/Bounds.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_AWAITCHECKS
#include "compiler/Passes.h.inc"

static void awaitFailure(IndexBuilder &b, FailIfOp failure) {
  b.runtimeOrReturn("lower_flag", b.frame());
  raiseFlagIf(b, failure, ThreadScratchOp::create(b));
  b.runtimeOrReturn("await_flag", b.frame());
  Index isRaised = b(b.runtime("flag", b.frame(), b.getIndexType())) != 0;
  IRMapping copies;
  refuseIf(b, isRaised, failure.getReason(), failure.getSummary(),
           copySlice(b, failure.getSummaryValues(), rootOf(failure), copies), 0);
}

namespace {

struct AwaitChecksPass : impl::AwaitChecksBase<AwaitChecksPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation())) {
      auto failures = collect<FailIfOp>(root);
      if (failures.empty())
        continue;
      IndexBuilder b(root);
      b.when(b(b.runtime("may_wait", b.frame(), b.getI32Type())) != 0, [&] {
        for (FailIfOp failure : failures)
          awaitFailure(b, failure);
      });
      root.erase();
    }
  }
};

} // namespace
} // namespace opsmith
