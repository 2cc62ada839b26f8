// Gives a loop one version for each way in which a call may bind its tensors.
//
//   loop { get %by[%p] }   =>   if a number was passed for %by   loop { slot of the number }
//                               else                             loop { get %by[%p] }
//
// In the same way, a tensor under a subscript is `tabled` if the subscript holds arrays, and else a
// plain view. An op has at most one tensor of each kind.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/loop/Loops.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BINDVIEWS
#include "compiler/Passes.h.inc"

/// Gives each root that uses the view a second version, which runs if the frame's `slot` is not 0.
/// `change` is applied to each user of the view in that version.
static void addVersions(ViewOp view, int64_t slot, function_ref<void(Operation *user)> change) {
  auto usersIn = [&](LoopOp root) {
    return llvm::filter_to_vector(view->getUsers(),
                                  [&](Operation *user) { return root->isAncestor(user); });
  };
  for (LoopOp root : rootsIn(view->getParentOp())) {
    if (usersIn(root).empty())
      continue;
    IndexBuilder b(root);
    b.when(
        b(SlotOp::create(b, b.getIndexType(), slot)) != 0,
        [&] { llvm::for_each(usersIn(cast<LoopOp>(b.clone(*root))), change); },
        [&] { moveHere(b, root); });
  }
}

static void bindViews(DefOp def) {
  FrameLayout layout(def);
  for (ViewOp view : collect<ViewOp>(def)) {
    ParameterAttr tensor = View(view).getParameter();
    // A call that passes a number picks the instance in which the tensor has the number's dtype. So
    // only that instance needs the version.
    if (tensor.getNumberType() == tensor.getElementType())
      addVersions(view, layout.ofTail(tensor) + NUMBER_IS_GIVEN, [&](Operation *read) {
        IndexBuilder b(read);
        read->replaceAllUsesWith(
            SlotOp::create(b, tensor.getElementType(), layout.ofTail(tensor) + NUMBER_VALUE));
        read->erase();
      });
    if (ParameterAttr subscript = def.findAbout(ParameterKind::Subscript, tensor.getArgument())) {
      auto tabled = cast<ViewOp>(OpBuilder(view).clone(*view));
      tabled.setTabled(true);
      addVersions(view, layout.ofParameter(subscript) + SUBSCRIPT_TABLE,
                  [&](Operation *access) { access->setOperand(0, tabled); });
    }
  }
}

namespace {

struct BindViewsPass : impl::BindViewsBase<BindViewsPass> {
  void runOnOperation() override { llvm::for_each(getOperation().getOps<DefOp>(), bindViews); }
};

} // namespace
} // namespace opsmith
