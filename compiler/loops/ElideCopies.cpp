// Lets a temp that ends up in a result live in that result.
//
//   %t = scratch [%n]
//   ... update add %t[%ids[%i]], %v ...        =>     ... update add %out[%ids[%i]], %v ...
//   loop (%j < %n) { set %out[%j], get %t[%j] }
//
// An author builds up a sum in a temp and then copies it, so that halves round only once: a scratch
// holds them in f32. For the other dtypes the scratch and the copy gain nothing.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "dialects/loop/Loops.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ELIDECOPIES
#include "compiler/Passes.h.inc"

/// If the root of `set` does nothing but `out[i, j] = t[i, j]` over all elements, returns that
/// read. Otherwise it returns null.
static GetOp findCopied(SetOp set) {
  Value value = set.getValue();
  if (auto cast = value.getDefiningOp<CastOp>();
      cast && cast.getInput().getType() == value.getType())
    value = cast.getInput();
  auto read = value.getDefiningOp<GetOp>();
  if (!read || read.getMask() || set.getMask() || rootOf(set) != set->getParentOp() ||
      accessesIn(rootOf(set)).size() != 2 || containsOp<PrintOp>(rootOf(set)))
    return {};
  Subscripts subscripts = ViewAccess(set).getSubscripts();
  Values axes =
      llvm::map_to_vector(subscripts, [](const Subscript &each) { return each.index.getValue(); });
  return subscripts == ViewAccess(read).getSubscripts() &&
                 llvm::all_of(subscripts, std::mem_fn(&Subscript::spans)) &&
                 std::ranges::is_permutation(axes, Values(rootOf(set).getAxes()))
             ? read
             : GetOp();
}

static void elideCopy(ViewOp result) {
  View target(result);
  auto set = result->hasOneUse() ? dyn_cast<SetOp>(*result->user_begin()) : SetOp();
  GetOp read = set && target.getParameter().is(ParameterKind::Result) && !target.isTabled()
                   ? findCopied(set)
                   : GetOp();
  ScratchOp scratch = read ? View(read.getView()).getScratch() : ScratchOp();
  if (!scratch || View(scratch).getStoredType() != target.getStoredType() ||
      View(scratch).getDims() != target.getDims())
    return;
  Block *body = scratch->getBlock();
  Operation *copy = body->findAncestorOpInBlock(*set);
  for (Operation *user : scratch->getUsers())
    if (!isa<GetOp, SetOp, UpdateOp>(user) || user->getParentOfType<RunsOp>() ||
        copy->isBeforeInBlock(body->findAncestorOpInBlock(*user)))
      return;
  remark(rootOf(set), "fusion",
         "'" + scratch.getLabel() + "' is not stored apart: it is computed straight into '" +
             target.getName() + "'");
  rootOf(set).erase();
  scratch.replaceAllUsesWith(result.getResult());
  scratch.erase();
}

namespace {

struct ElideCopiesPass : impl::ElideCopiesBase<ElideCopiesPass> {
  void runOnOperation() override { llvm::for_each(collect<ViewOp>(getOperation()), elideCopy); }
};

} // namespace
} // namespace opsmith
