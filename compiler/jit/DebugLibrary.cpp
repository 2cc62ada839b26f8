#include "compiler/jit/DebugLibrary.h"
#include "codegen/common/Programs.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/library/Link.h"
#include <dlfcn.h>
#include <mutex>

using namespace llvm;

namespace opsmith {

constexpr StringLiteral pointerName = "opsmith_kernel";

/// Generated functions are hidden, so the library exports a pointer to the one that is wanted.
static std::string exportPointer(StringRef symbol, const CpuTarget &target) {
  MachineCode machine(target, /*optimizes=*/false);
  std::unique_ptr<Module> module = machine.createModule("pointer");
  Constant *function = module->getOrInsertGlobal(symbol, Type::getInt8Ty(module->getContext()));
  module->getOrInsertGlobal(pointerName, function->getType())->setInitializer(function);
  return machine.emit(*module, CodeGenFileType::ObjectFile);
}

Expected<std::shared_ptr<void>> loadAsLibrary(ArrayRef<StringRef> objects, StringRef symbol,
                                              const CpuTarget &target, const Cache &cache) {
  std::vector<std::string> inputs(objects.begin(), objects.end());
  inputs.push_back(exportPointer(symbol, target));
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
  if (Error error =
          path.empty() ? runOnFiles({{name, *library}}, openTemporary).takeError() : open(path))
    return error;
  return std::shared_ptr<void>(*static_cast<void **>(dlsym(handle, pointerName.data())),
                               [handle](void *) { dlclose(handle); });
}

} // namespace opsmith
