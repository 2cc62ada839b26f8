// Lets a CPU's threads and vectors check loaded indices.
//
//   loop sequential(%i) {              loop parallel(%i) { write 1 to %flag if %bad }
//     fail_if %bad              =>     if %flag
//   }                                    loop sequential(%i) { fail_if %bad }
//
// Only a call that is about to be refused goes through the indices in order, to name the first bad
// one. An author's own `check` is left as it is.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Flags.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SCREENCHECKS
#include "compiler/Passes.h.inc"

static void screen(FailIfOp failure) {
  Operation *check = rootOf(failure);
  IndexBuilder b(check);
  Value flag = BufferOp::create(b, wordBytes), zero = b.index(0);
  WriteOp::create(b, b.zero(b.getI64Type()), flag, zero, Value());
  raiseFlagIf(b, failure, flag);
  Value raised = ReadOp::create(b, b.getI64Type(), flag, zero, Value()).getResult(0);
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
