#include "tools/opsmith/Plugins.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/FileSystem.h"
#include <dlfcn.h>

using namespace llvm;

namespace opsmith {

/// A plugin links the shared libMLIR. A wheel has a private copy, whose passes and types are
/// others.
static bool usesSharedMlir() {
  Dl_info ours, mlir;
  dladdr(reinterpret_cast<void *>(&usesSharedMlir), &ours);
  dladdr(reinterpret_cast<void *>(&mlir::printRegisteredPasses), &mlir);
  return ours.dli_fbase != mlir.dli_fbase;
}

static Error loadPlugin(StringRef file) {
  if (!usesSharedMlir())
    return createStringError(
        "this Opsmith is from a wheel, whose copy of MLIR is private. A plugin "
        "needs one from 'cmake --install' or from the Debian package");
  // The loader would look for a bare name on its search path, and not in this folder.
  SmallString<128> path(file);
  if (std::error_code error = sys::fs::make_absolute(path))
    return createFileError(file, error);
  Expected<mlir::PassPlugin> plugin = mlir::PassPlugin::load(path.str().str());
  if (plugin)
    plugin->registerPassRegistryCallbacks();
  return plugin.takeError();
}

Error addExtraPasses(ArrayRef<std::string> plugins, ArrayRef<std::string> flags,
                     PipelineOptions &options) {
  if (flags.empty())
    return plugins.empty() ? Error::success()
                           : createStringError("a plugin only registers its passes; run one with "
                                               "--passes-after STAGE=PASS");
  registerToolPasses();
  for (const std::string &file : plugins)
    if (Error error = loadPlugin(file))
      return error;
  for (StringRef flag : flags) {
    auto [name, pipeline] = flag.split('=');
    if (pipeline.empty())
      return createStringError("--passes-after takes STAGE=PASSES, as in nests=cse, got '" + flag +
                               "'");
    Expected<Stage> stage = findStage(name);
    if (!stage)
      return stage.takeError();
    if (Error error = checkPipeline(pipeline))
      return error;
    options.extraPasses.emplace_back(*stage, pipeline);
  }
  return Error::success();
}

} // namespace opsmith
