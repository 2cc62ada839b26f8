// Makes the code of `-O0` a reference: it computes every index as it is written, and tests every
// access as it happens.
//
//   get %x[2 * %i + 1]   =>   %index = addi (muli 2, %i), 1
//                             refuse_if not within(%index, 0, %n - 1), internal "..."
//                             get %x[%index]
//
// Only a bare axis is then left for a cursor to follow. The tests can fail only by a fault in the
// compiler, since the call has already checked its ranges.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "dialects/analysis/Bounds.h"
#include "dialects/loop/Loops.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ASSERTACCESSES
#include "compiler/Passes.h.inc"

static void assertAccess(ViewAccess access) {
  IndexBuilder b(access.getOp());
  Subscripts subscripts = access.getSubscripts();
  Index escapes = b.boolean(false);
  for (Subscript &subscript : subscripts) {
    if (subscript.extent.isPack())
      continue;
    subscript.index = Expr(Value(emitExpr(b, subscript.index)));
    escapes = escapes | !isInside(b, subscript);
  }
  access.setIndices(indicesOf(subscripts));
  if (!isa<LocateOp>(access.getOp()))
    refuseIf(b, access.getMask() ? escapes & access.getMask() : escapes, Refusal::Internal,
             "an access to '" + access.getView().getName() + "' escaped its range check", {}, 0);
}

static void assertAccesses(LoopOp root) {
  for (ExprOp expr : collect<ExprOp>(root)) {
    IndexBuilder b(expr);
    if (llvm::none_of(expr->getUsers(), isLoop))
      expr.replaceAllUsesWith(Value(emitExpr(b, Expr(expr.getResult()))));
  }
  llvm::for_each(accessesIn(root), assertAccess);
  // A run that goes to another thread cannot refuse the call.
  if (auto runs = root->getParentOfType<RunsOp>())
    runs.setShared(false);
}

namespace {

struct AssertAccessesPass : impl::AssertAccessesBase<AssertAccessesPass> {
  void runOnOperation() override { llvm::for_each(rootsIn(getOperation()), assertAccesses); }
};

} // namespace
} // namespace opsmith
