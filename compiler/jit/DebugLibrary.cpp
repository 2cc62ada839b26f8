#include "compiler/jit/DebugLibrary.h"
#include "codegen/common/Programs.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/library/Link.h"
#include "llvm/IR/IRBuilder.h"
#include <dlfcn.h>
#include <mutex>

using namespace llvm;

namespace opsmith {

constexpr const char *kernelName = "opsmith_kernel", *runtimeName = "opsmith_runtime";

/// Defines a function that passes its arguments on to the function whose address is in `slot`.
static void defineThunk(Module &module, StringRef name, Constant *slot) {
  IRBuilder<> b(module.getContext());
  FunctionType *type = FunctionType::get(b.getVoidTy(), /*isVarArg=*/true);
  Function *thunk = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
  thunk->setVisibility(GlobalValue::HiddenVisibility);
  thunk->addFnAttr("thunk");
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", thunk));
  b.CreateCall(type, b.CreateLoad(b.getPtrTy(), slot))->setTailCallKind(CallInst::TCK_MustTail);
  b.CreateRetVoid();
}

/// Generated functions are hidden, so the library exports a pointer to the one that is wanted. It
/// also exports a table, through which it calls the JIT's runtime. A runtime of its own would not
/// share the JIT's locks.
static std::string emitExports(StringRef symbol, ArrayRef<RuntimeFunction> runtime,
                               const CpuTarget &target) {
  MachineCode machine(target, /*optimizes=*/false);
  std::unique_ptr<Module> module = machine.createModule("exports");
  Constant *function = module->getOrInsertGlobal(symbol, Type::getInt8Ty(module->getContext()));
  Type *pointer = function->getType(), *all = ArrayType::get(pointer, runtime.size());
  module->getOrInsertGlobal(kernelName, pointer)->setInitializer(function);
  GlobalVariable *table = module->getOrInsertGlobal(runtimeName, all);
  table->setInitializer(Constant::getNullValue(all));
  table->setVisibility(GlobalValue::ProtectedVisibility);
  for (auto [number, each] : enumerate(runtime))
    defineThunk(
        *module, each.name,
        ConstantExpr::getGetElementPtr(
            pointer, table, ConstantInt::get(Type::getInt64Ty(module->getContext()), number)));
  return machine.emit(*module, CodeGenFileType::ObjectFile);
}

Expected<std::shared_ptr<void>> loadAsLibrary(ArrayRef<StringRef> objects, StringRef symbol,
                                              ArrayRef<RuntimeFunction> runtime,
                                              const CpuTarget &target, const Cache &cache) {
  std::vector<std::string> inputs(objects.begin(), objects.end());
  inputs.push_back(emitExports(symbol, runtime, target));
  static std::mutex lldIsBusy;
  std::unique_lock lock(lldIsBusy);
  Expected<std::string> library = linkShared(inputs, "", target, /*decompresses=*/false);
  lock.unlock();
  if (!library)
    return library.takeError();

  void *handle = nullptr;
  auto open = [&](const std::string &path) {
    handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    return handle ? Error::success() : createStringError(StringRef(dlerror()));
  };
  auto openTemporary = [&](ArrayRef<std::string> paths, const std::string &output) {
    return joinErrors(open(paths[0]), writeFile(output, ""));
  };
  std::string name = symbol.str() + ".so", path = cache.keepFile(name, *library);
  // The cache may be off, or on a file system that runs no code.
  if (path.empty() || errorToBool(open(path)))
    if (Error error = runOnFiles({{name, *library}}, openTemporary).takeError())
      return error;
  transform(runtime, static_cast<void **>(dlsym(handle, runtimeName)),
            [](const RuntimeFunction &each) { return each.address; });
  return std::shared_ptr<void>(*static_cast<void **>(dlsym(handle, kernelName)),
                               [handle](void *) { dlclose(handle); });
}

} // namespace opsmith
