#include "codegen/common/Linkage.h"

using namespace mlir;

namespace opsmith {

constexpr StringLiteral linkage = "llvm.linkage";

void makeInternal(func::FuncOp function) {
  function.setPrivate();
  function->setAttr(linkage,
                    LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
}

bool isInternal(func::FuncOp function) { return function->hasAttr(linkage); }

void makeExternal(func::FuncOp function) {
  function.setPublic();
  function->removeAttr(linkage);
}

void renameCallees(Operation *root, const Renamings &renamings) {
  root->walk([&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op))
      if (StringAttr name = renamings.lookup(call.getCalleeAttr().getAttr()))
        call.setCallee(name);
    if (auto address = dyn_cast<func::ConstantOp>(op))
      if (StringAttr name = renamings.lookup(address.getValueAttr().getAttr()))
        address.setValue(name);
  });
}

} // namespace opsmith
