// Finds the inputs that a caller may pass as an output too, without their being copied first.
//
//   %x = view %arg0                                          %x = view %arg0 {aliases = 2}
//   loop parallel(%i < %n) { get %x[%i] ... set %y[%i] }  =>
//
// In `y[i] = 2 * x[i]`, `x` may be `y`, since each element is read before it is overwritten. In
// `y[i] = x[i - 1]` it may not. No statement after the first one that writes the output may read
// the input. That statement may read only the element that it is about to write, or earlier in one
// iteration of an outer loop, any of that iteration's slice. If the call can still fail after the
// write, no input may be the output, since it would need a copy to be restored from.
//
// It runs after fusion, which moves reads to later loops. Later passes keep what it found true.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "dialects/analysis/Statement.h"
#include "dialects/loop/Loops.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FINDALIASES
#include "compiler/Passes.h.inc"

static bool isSafe(GetOp read, SetOp write) {
  Subscripts own = ViewAccess(read).getSubscripts(), its = ViewAccess(write).getSubscripts();
  Operation *around = write->getParentOp();
  while (!around->isAncestor(read))
    around = around->getParentOp();
  // Each loop around both ops runs the read again after the write. Its axes must be subscripts of
  // the write, so that the next iteration works on other elements.
  Values axes = axesAround(around);
  auto isSubscript = [&](Value axis) {
    return llvm::any_of(its, [&](const Subscript &each) { return each.index.getValue() == axis; });
  };
  if (!llvm::all_of(axes, isSubscript))
    return false;
  return around == write->getParentOp() ? own == its : keepsToSlice(own, its, axes);
}

/// The views that must not be the same memory as `output`, given the def's accesses, checks and
/// `extern`s in order. Returns nothing if no view may be.
static std::optional<DenseSet<Value>> findUnsafeInputs(ArrayRef<Operation *> ops, Value output) {
  auto uses = [&](Operation *op) { return llvm::is_contained(op->getOperands(), output); };
  auto writes = [&](Operation *op) { return uses(op) && mayWrite(op, View(output)); };
  const auto *first = llvm::find_if(ops, writes);
  DenseSet<Value> unsafe;
  if (first == ops.end())
    return unsafe;
  Operation *statement = isa<ExternOp>(*first) ? *first : rootOf(*first);
  auto allWrites = llvm::filter_to_vector(
      ops, [&](Operation *op) { return statement->isAncestor(op) && writes(op); });
  for (Operation *const &op : ops) {
    bool isAfter = &op > first;
    if (!isAfter && !statement->isAncestor(op))
      continue;
    auto routine = dyn_cast<ExternOp>(op);
    if (isa<FailIfOp>(op) || (routine && hasStatus(routine)))
      return std::nullopt;
    auto read = dyn_cast<GetOp>(op);
    if (!read || isAfter || !llvm::all_of(allWrites, [&](Operation *write) {
          return isa<SetOp>(write) && isSafe(read, cast<SetOp>(write));
        }))
      unsafe.insert_range(op->getOperands());
  }
  return unsafe;
}

static void findAliases(DefOp def) {
  SmallVector<Operation *> ops = collect<Operation *>(def);
  llvm::erase_if(ops, std::not_fn(llvm::IsaPred<GetOp, SetOp, UpdateOp, ExternOp, FailIfOp>));
  for (ViewOp output : def.getBody()->getOps<ViewOp>()) {
    ParameterAttr written = View(output).getParameter();
    std::optional<DenseSet<Value>> unsafe =
        written.isWritten() ? findUnsafeInputs(ops, output) : std::nullopt;
    for (ViewOp input : def.getBody()->getOps<ViewOp>())
      if (unsafe && !unsafe->contains(input) && !View(input).getParameter().isWritten())
        input.setAliases(input.getAliases() | uint64_t{1} << def.getParameterNumber(written));
  }
}

namespace {

struct FindAliasesPass : impl::FindAliasesBase<FindAliasesPass> {
  void runOnOperation() override { llvm::for_each(getOperation().getOps<DefOp>(), findAliases); }
};

} // namespace
} // namespace opsmith
