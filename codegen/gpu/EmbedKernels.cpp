// Turns the module of kernels into data of the host's, and each launch into a call of the runtime.
//
//   gpu.module @kernels {...}            llvm.mlir.global constant @kernels("<cubins and PTX>")
//   launch "f" %plan, %words       =>    llvm.mlir.global @loaded : !llvm.ptr
//                                        runtime "launch"(%frame, @kernels, @loaded, "f", ...)
//
// Upstream's `gpu.launch_func` would make a stream for each launch, print its errors and go on.
#include "codegen/common/Memory.h"
#include "codegen/gpu/DeviceCode.h"
#include "codegen/gpu/Launches.h"
#include "codegen/gpu/Passes.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_EMBEDKERNELS
#include "codegen/gpu/Passes.h.inc"

/// The words that describe the kernel to the runtime.
Value describeKernel(IndexBuilder &b, LaunchOp launch, int64_t number) {
  KernelAttr kernel = launch.getKernel();
  int64_t cursors = kernel.getRoles().size();
  Value words = allocateWords(b, KERNEL_CURSORS + cursors * CURSOR_WORDS);
  storeWord(b, words, KERNEL_NUMBER, b.index(number));
  storeWord(b, words, KERNEL_LANES, b.index(kernel.getLanes()));
  storeWord(b, words, KERNEL_AXES, b.index(kernel.getAxes()));
  storeWord(b, words, KERNEL_TEAM, b.index(kernel.getTeam()));
  storeWord(b, words, KERNEL_DYNAMIC_BYTES, b.index(kernel.getDynamic()));
  storeWord(b, words, KERNEL_MIXED_WORDS, b.index(static_cast<int64_t>(launch.getMixedWords())));
  for (int64_t cursor = 0; cursor < cursors; ++cursor) {
    int64_t first = KERNEL_CURSORS + cursor * CURSOR_WORDS;
    storeWord(b, words, first + CURSOR_ROLES, b.index(kernel.getRoles()[cursor]));
    storeWord(b, words, first + CURSOR_WIDTH, b.index(kernel.getWidths()[cursor]));
    storeWord(b, words, first + CURSOR_BASE, launch.getBases()[cursor]);
  }
  return words;
}

static llvm::Error embedKernels(ModuleOp host, gpu::GPUModuleOp kernels, const CudaTarget &target) {
  SmallVector<LaunchOp> launches = collect<LaunchOp>(host);
  DeviceCode code(target);
  std::string bytes;
  if (llvm::Error error = code.translate(kernels))
    return error;
  if (llvm::Error error = code.emitModule(static_cast<int32_t>(launches.size())).moveInto(bytes))
    return error;
  kernels.erase();

  SymbolTable symbols(host);
  LLVM::GlobalOp images = defineBytes(symbols, "kernels", bytes);
  images.setAlignment(IMAGE_ALIGNMENT);
  LLVM::GlobalOp loaded = defineBytes(symbols, "loaded", std::string(sizeof(LoadedModule *), '\0'));
  loaded.setAlignment(alignof(LoadedModule *));
  loaded.setConstant(false);
  for (auto [number, launch] : llvm::enumerate(launches)) {
    IndexBuilder b(launch);
    LLVM::GlobalOp name = defineBytes(symbols, "name", launch.getName().str() + '\0');
    b.runtimeOrReturn("launch",
                      {b.frame(), LLVM::AddressOfOp::create(b, images),
                       LLVM::AddressOfOp::create(b, loaded), LLVM::AddressOfOp::create(b, name),
                       describeKernel(b, launch, static_cast<int64_t>(number)), launch.getPlan(),
                       launch.getWords()});
    launch.erase();
  }
  return llvm::Error::success();
}

namespace {

struct EmbedKernelsPass : impl::EmbedKernelsBase<EmbedKernelsPass> {
  using EmbedKernelsBase::EmbedKernelsBase;

  llvm::Error embed() {
    llvm::Expected<CudaTarget> target = findCudaTarget(archNames);
    if (!target)
      return target.takeError();
    target->assembles = assembles;
    target->compresses = compresses;
    SmallVector<gpu::GPUModuleOp> modules = collect<gpu::GPUModuleOp>(getOperation());
    if (modules.size() > 1)
      return llvm::createStringError("all kernels must be in one module");
    return modules.empty() ? llvm::Error::success()
                           : embedKernels(getOperation(), modules[0], *target);
  }

  void runOnOperation() override {
    if (llvm::Error error = embed()) {
      emitError(getOperation().getLoc(), llvm::toString(std::move(error)));
      signalPassFailure();
    }
  }
};

} // namespace
} // namespace opsmith
