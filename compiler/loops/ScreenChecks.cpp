// Lets a CPU's threads and vectors check loaded indices.
//
//   loop sequential(%i) {              loop parallel(%i) { write 1 to %flag if %bad }
//     fail_if %bad              =>     if %flag
//   }                                    loop sequential(%i) { fail_if %bad }
//
// Only a call that is about to be refused goes through the indices in order, to name the first bad
// one. An author's own `check` is left as it is.
//
// The rows of a sparse matrix each check a short range of one array of indices. The parallel loop
// checks that whole array instead. A bad index that no row uses then only costs the slow search.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Flags.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SCREENCHECKS
#include "compiler/Passes.h.inc"

/// Turns a check of `%ids[%p]`, for `%p` in a range that differs from row to row, into a copy that
/// checks all of `%ids`. The copy also takes `%p = -1`, where the masked read gives what it does
/// anywhere outside the array. Returns null if the check has another form.
static FailIfOp checkWholeArray(FailIfOp failure) {
  LoopOp root = rootOf(failure);
  Values axes = axesAround(failure, root);
  Dependence dependence(root, axes);
  if (axes.size() < 2 || axes.size() > mostAxes || !Variables(root).isRagged(axes.back()) ||
      dependence.of(failure.getCondition()) != dependence.of(axes.back()))
    return {};
  Expr length;
  for (Operation *op : sliceOf(failure.getCondition(), root)) {
    auto read = dyn_cast<GetOp>(op);
    // The index may use the axis only through that read.
    if (isLoop(op) ||
        (!read && !isa<WithinOp>(op) && llvm::is_contained(op->getOperands(), axes.back())))
      return {};
    if (!read)
      continue;
    Subscripts subscripts = ViewAccess(read).getSubscripts();
    auto guard = read.getMask() ? read.getMask().getDefiningOp<WithinOp>() : WithinOp();
    if (length || subscripts.size() != 1 || subscripts[0].index != Expr(axes.back()) || !guard ||
        guard.getValue() != axes.back())
      return {};
    length = subscripts[0].extent;
  }
  if (!length)
    return {};
  IndexBuilder b(root);
  FailIfOp copy;
  buildLoop(b, Axis{AxisKind::Sequential, {-1, length}, b.getLoc()}, [&](ValueRange own) {
    IRMapping copies;
    copies.map(axes.back(), own[0]);
    copy = FailIfOp::create(b, copySlice(b, failure.getCondition(), root, copies)[0],
                            failure.getReason(), "", ValueRange(), "", ValueRange());
  });
  return copy;
}

static void screen(FailIfOp failure) {
  Operation *check = rootOf(failure);
  IndexBuilder b(check);
  Value flag = BufferOp::create(b, wordBytes), zero = b.index(0);
  WriteOp::create(b, b.zero(b.getI32Type()), flag, zero, Value());
  FailIfOp whole = checkWholeArray(failure);
  raiseFlagIf(b, whole ? whole : failure, flag, b.integer(b.getI32Type(), 1));
  if (whole)
    rootOf(whole).erase();
  Value raised = ReadOp::create(b, b.getI32Type(), flag, zero, Value()).getResult(0);
  b.when(b(raised) != 0, [&] { moveHere(b, check); });
}

namespace {

struct ScreenChecksPass : impl::ScreenChecksBase<ScreenChecksPass> {
  void runOnOperation() override {
    for (FailIfOp failure : collect<FailIfOp>(getOperation()))
      if (llvm::is_contained({Refusal::Index, Refusal::Value}, failure.getReason()))
        screen(failure);
  }
};

} // namespace
} // namespace opsmith
