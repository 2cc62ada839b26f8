// Turns each check on data into a GPU kernel that raises a flag, for which the host waits.
//
//   loop sequential(%i) {                 runtime "lower_flag"
//     fail_if %bad, ".." or "summary"  => loop parallel(%i) { write to %flag if %bad }
//   }                                     runtime "await_flag"
//                                         refuse_if %flag, "summary"
//
// The host can tell only that some iteration failed. In a graph capture it cannot wait, and the
// runtime gives the kernel a flag that a later call reads. A call whose context forbids waiting
// gets no flag, and checks nothing.
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Flags.h"
#include "dialects/analysis/Bounds.h"
#include "dialects/nest/RuntimeFunctions.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_AWAITCHECKS
#include "compiler/Passes.h.inc"

/// A range whose ends are loaded from bad data may have 2^63 iterations. So `stopAtFailure` has the
/// thread check this many at a time, and stop after the first group in which one fails.
constexpr int64_t checkedAtOnce = 1024;

static void stopAtFailure(WriteOp raise) {
  auto loop = cast<LoopOp>(raise->getParentOp());
  Variables variables(rootOf(loop));
  const auto *loaded =
      llvm::find_if(loop.getAxes(), [&](Value axis) { return variables.hasLoaded(Expr(axis)); });
  if (loaded == loop.getAxes().end())
    return;
  IndexBuilder b(loop);
  AxisRange range = rangeOf(*loaded);
  Type i64 = b.getI64Type();
  Axis once{AxisKind::Sequential, AxisRange::upTo(1), b.getLoc()};
  Value start = CastOp::create(b, i64, valueOf(b, range.low));
  buildLoop(b, once, start, [&](ValueRange, ValueRange carried) {
    Index first = b(CastOp::create(b, b.getIndexType(), carried[0])),
          last = b(valueOf(b, range.high)).max(first);
    Index end = first + (last - first).unsignedMin(checkedAtOnce);
    Axes axes = axesWithRange(loop.getAxes(), *loaded, {Expr(Value(first)), Expr(Value(end))},
                              AxisKind::Reduce);
    IRMapping copies;
    Value hasFailed = buildReduction(b, axes, Combiner::Add, b.getI1Type(), [&](ValueRange own) {
                        copies.map(loop.getAxes(), own);
                        return copySlice(b, raise.getMask(), loop, copies);
                      }).getResult(0);
    cast<WriteOp>(b.clone(*raise)).getMaskMutable().assign(hasFailed);
    Index isLeft = end < last;
    RepeatIfOp::create(b, isLeft & !b(hasFailed));
    return Values{CastOp::create(b, i64, Value(end))};
  });
  loop.erase();
}

static void awaitFailure(IndexBuilder &b, FailIfOp failure) {
  Value status = b.integer(b.getI32Type(), statusOf(failure.getReason()));
  b.runtimeOrReturn("lower_flag", {b.frame(), status});
  Value flag = b.runtime("flag_address", b.frame(), b.pointerType());
  b.when(addressOf(b, flag) != 0, [&] {
    stopAtFailure(
        raiseFlagIf(b, failure, flag, b.runtime("flag_value", b.frame(), b.getI32Type())));
  });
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
      for (FailIfOp failure : failures)
        awaitFailure(b, failure);
      root.erase();
    }
  }
};

} // namespace
} // namespace opsmith
