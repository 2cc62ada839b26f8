// Bounds every index that a GPU kernel computes, and tells the runtime before the call writes.
//
//   prepare                                  runtime "reach"(-1, %n - 2)
//   loop parallel(%i < %n) {          =>     prepare
//     get %x[%i - 1] if ...                  loop ...
//
// A call takes a kernel's 32-bit version only if all those bounds fit in 32 bits. A loaded index
// has no bounds, so it needs the 64-bit version.
#include "compiler/loops/KernelLimits.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/loop/Loops.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_KERNELLIMITS
#include "compiler/Passes.h.inc"

void noteReach(IndexBuilder &b, Value low, Value high) {
  b.runtime("reach", {b.frame(), low, high});
}

void checkThreadLoop(IndexBuilder &b, Bounds &bounds, ValueRange axes, StringRef action) {
  for (Value axis : axes) {
    Expr pack = rangeOf(axis).high;
    if (!pack.isPack())
      continue;
    auto def = axis.getParentRegion()->getParentOfType<DefOp>();
    int64_t slot = FrameLayout(def).ofSize(toSignature(def, pack).getPosition()) + PACK_RANK;
    Index rank = b(SlotOp::create(b, b.getIndexType(), slot));
    refuseIf(b, rank > MOST_PACK_AXES, Refusal::Shape,
             "on a GPU, " + action + " over at most " + Twine(int{MOST_PACK_AXES}) +
                 " dimensions of '" + describe(def, pack[0]) + "', got {}",
             {rank}, 0);
  }
  // A counter may step once past its end.
  Expr iterations = countIterations(axes);
  if (!axes.empty() &&
      Variables(rootOf(axes[0].getParentBlock()->getParentOp())).hasLoaded(iterations))
    return noteReach(b, b.index(INT64_MIN), b.index(INT64_MAX));
  Index count = bounds.bound(iterations).high;
  noteReach(b, count, count.min(INT64_MAX / 2) * 2);
}

/// The index expressions that the ops directly in a loop compute. An axis that is a whole subscript
/// is left out, since the runtime bounds the tensors' offsets itself.
static Exprs indicesIn(Operation *loop) {
  Exprs exprs;
  for (Operation &op : loop->getRegion(0).front()) {
    if (ViewAccess::isOne(&op)) {
      for (const Subscript &subscript : ViewAccess(&op).getSubscripts())
        if (!subscript.spans() && !subscript.countsItems() && !subscript.extent.isPack())
          exprs.push_back(subscript.index);
    } else if (isLoop(&op)) {
      for (Value axis : axesOf(&op))
        if (AxisRange range = rangeOf(axis); Variables(rootOf(loop)).isRagged(axis))
          exprs.append({range.low, range.high, range.getExtent()});
    } else if (auto expr = dyn_cast<ExprOp>(op)) {
      exprs.emplace_back(expr.getResult());
    } else if (isa<CastOp, WithinOp>(op)) {
      for (Value operand : op.getOperands())
        if (operand.getType().isIndex() && !operand.getDefiningOp<ExprOp>())
          exprs.emplace_back(operand);
    }
  }
  return exprs;
}

static void boundLoop(Operation *loop) {
  LoopOp root = rootOf(loop);
  Exprs exprs = indicesIn(loop);
  if (exprs.empty() && loop == root)
    return;
  emitInPrologue(loop, [&](IndexBuilder &b, Bounds &bounds) {
    Expr iterates = Variables(root).mayIterate(axesAround(loop));
    b.when(iterates ? bounds.evaluate(iterates) : b.boolean(true), [&] {
      if (loop != root)
        checkThreadLoop(b, bounds, axesOf(loop), "a thread can loop");
      bounds.observe = [&](const Bounds::Interval &each) { noteReach(b, each.low, each.high); };
      for (const Expr &expr : exprs) {
        if (Variables(root).hasLoaded(expr))
          noteReach(b, b.index(INT64_MIN), b.index(INT64_MAX));
        else
          bounds.boundParts(expr);
      }
    });
  });
}

namespace {

struct KernelLimitsPass : impl::KernelLimitsBase<KernelLimitsPass> {
  void runOnOperation() override {
    for (Operation *op : collect<Operation *>(getOperation()))
      if (isLoop(op))
        boundLoop(op);
  }
};

} // namespace
} // namespace opsmith
