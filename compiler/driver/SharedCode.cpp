#include "compiler/driver/SharedCode.h"
#include "codegen/common/Linkage.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

/// Whether it would mean the same in another module.
static bool isSelfContained(func::FuncOp function, const DenseSet<StringAttr> &external) {
  return llvm::all_of(*SymbolTable::getSymbolUses(function), [&](SymbolTable::SymbolUse use) {
    return external.contains(use.getSymbolRef().getRootReference());
  });
}

// A function comes after those that it calls.
void SharedCode::shareFunctions(ModuleOp module, int level) {
  Renamings renamings;
  DenseSet<StringAttr> external;
  for (auto function : module.getOps<func::FuncOp>())
    if (!isInternal(function))
      external.insert(function.getSymNameAttr());
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    renameCallees(function, renamings);
    // On a GPU, the function of a list's run stays with its caller, which mixes its launches.
    bool staysHere = level == CUDA_LEVEL && function.getNumArguments() == 1;
    if (!isInternal(function) || staysHere || !isSelfContained(function, external))
      continue;
    auto [known, isNew] = names.try_emplace({level, fingerprintOf(function)});
    if (isNew)
      known->second =
          StringAttr::get(module.getContext(), function.getSymName() + "." + Twine(names.size()));
    renamings[function.getSymNameAttr()] = known->second;
    if (!external.insert(known->second).second) {
      function.erase();
      continue;
    }
    function.setSymNameAttr(known->second);
    makeExternal(function);
    if (!isNew) {
      function.eraseBody();
      function.setPrivate();
    }
  }
  renameCallees(module, renamings);
}

void SharedCode::share(size_t turn, ModuleOp module, int level) {
  std::unique_lock lock(mutex);
  turnEnded.wait(lock, [&] { return nextTurn == turn; });
  if (module)
    shareFunctions(module, level);
  ++nextTurn;
  turnEnded.notify_all();
}

} // namespace opsmith
