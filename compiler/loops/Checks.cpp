// Lowers a `for` that holds checks.
//
//   for (%i < %n) {                        nest [ordered %n] (%i = 0 step [1], ...) {
//     %ok = compare ...             =>       %ok = compare ...
//     check %ok, value "..."                 refuse_if not %ok, check "...{#}"(1, 0, %i)
//
// On the CPU it runs in order, and so names the first iteration that fails. A GPU runs a kernel for
// each check, and can tell only that some iteration did.
#include "compiler/loops/Checks.h"
#include "compiler/entry/Entry.h"
#include "compiler/nests/BodyLowering.h"

using namespace mlir;

namespace opsmith {
namespace {

class CheckLowering : BodyLowering {
public:
  using BodyLowering::BodyLowering;

  void emitOnCpu() {
    auto axes = llvm::to_vector(statement.getAxes());
    nests.nest(axes, axes, [&] {
      for (Operation &op : *statement.getBody())
        if (auto check = dyn_cast<CheckOp>(op))
          fail(check, fails(check), check.getInBatch() ? "{*}" : "{#}",
               describeIteration(check.getInBatch() ? batchAxesOf(check) : axes));
        else
          lower(op);
    });
  }

  void emitOnGpu(CheckOp check) {
    Value anyFails = holdsAnywhere(llvm::to_vector(statement.getAxes()), [&] {
      for (Operation &op : llvm::make_range(statement.getBody()->begin(), check->getIterator()))
        if (!isa<CheckOp>(op))
          lower(op);
      return fails(check);
    });
    fail(check, anyFails, "", {});
  }

private:
  SmallVector<unsigned> batchAxesOf(CheckOp check) {
    return llvm::map_to_vector(check.getBatch(),
                               [&](Value axis) { return statement.resolve(axis).getPosition(); });
  }

  SmallVector<Value> describeIteration(ArrayRef<unsigned> axes) {
    SmallVector<Value> iteration{b.index(std::ssize(axes))};
    for (unsigned axis : axes)
      llvm::append_range(iteration, nests.describeAxis(axis));
    return iteration;
  }

  Value fails(CheckOp check) { return !b(values.lookupOrDefault(check.getCondition())); }

  void fail(CheckOp check, Value condition, StringRef ending, ArrayRef<Value> shown) {
    refuseIf(b, condition, check.getKind() == Failure::LinAlg ? Refusal::LinAlg : Refusal::Check,
             escapeMessage(check.getMessage()) + ending, shown, 0);
  }
};

} // namespace

void formChecks(const OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                Mode mode) {
  if (!mode.isOnGpu)
    return CheckLowering(at, statement, layout, mode).emitOnCpu();
  IndexBuilder b(statement.getOp()->getLoc(), at);
  b.when(mayCheckData(b, /*isOnGpu=*/true), [&] {
    for (CheckOp check : statement.getBody()->getOps<CheckOp>())
      CheckLowering(b, statement, layout, mode).emitOnGpu(check);
  });
}

} // namespace opsmith
