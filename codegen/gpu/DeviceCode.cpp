#include "codegen/gpu/DeviceCode.h"
#include "codegen/common/LlvmPasses.h"
#include "codegen/gpu/DeviceImages.h"
#include "codegen/gpu/Toolkit.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "runtime/cuda/kernel.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;

namespace opsmith {

namespace {

/// LLVM 22's strength reduction turns `base + sext(a + b)` into `base + sext(a) + sext(b)` even if
/// the sum wraps. A 32-bit offset may wrap on its way from an element that a guard rules out.
struct WithoutStrengthReduction : OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef pass, StringRef) const override { return pass != "slsr"; }
};

} // namespace

DeviceCode::DeviceCode(const CudaTarget &target) : target(target) {
  static WithoutStrengthReduction gate;
  context.setOptPassGate(gate);
  static const Triple triple("nvptx64-nvidia-cuda");
  static const Target *const backEnd = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return TargetRegistry::lookupTarget(triple, error);
  }();
  machine.reset(backEnd->createTargetMachine(triple, archName(target.ptxArch()), "",
                                             TargetOptions(), std::nullopt));
}

Error DeviceCode::translate(mlir::Operation *kernels) {
  describeMachine(kernels, *machine);
  module = mlir::translateModuleToLLVMIR(kernels, context, "opsmith");
  if (!module)
    return createStringError("the kernels could not be translated to LLVM IR");
  if (Error error = linkLibdevice())
    return error;
  cleanUp(*module, *machine, "nvvm-reflect,always-inline,");
  return Error::success();
}

Error DeviceCode::linkLibdevice() {
  auto needed = find_if(*module, [](Function &function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  });
  if (needed == module->end())
    return Error::success();
  std::optional<Toolkit> toolkit = Toolkit::find();
  if (!toolkit)
    return createStringError("the kernels need " + needed->getName() +
                             " from libdevice, which comes with the CUDA Toolkit; install that, "
                             "and set CUDA_HOME or put its ptxas on the PATH");
  SMDiagnostic problem;
  std::unique_ptr<Module> library = getLazyIRFileModule(toolkit->libdevice(), problem, context);
  if (!library)
    return createStringError("cannot read '" + toolkit->libdevice() + "': " + problem.getMessage());
  library->setTargetTriple(module->getTargetTriple());
  library->setDataLayout(module->getDataLayout());
  if (Linker::linkModules(*module, std::move(library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link '" + toolkit->libdevice() + "'");
  internalizeModule(*module, [](const GlobalValue &value) {
    const auto *function = dyn_cast<Function>(&value);
    return function && function->getCallingConv() == CallingConv::PTX_Kernel;
  });
  return Error::success();
}

std::string DeviceCode::emitLlvmIr() const {
  std::string text;
  raw_string_ostream(text) << *module;
  return text;
}

/// ptxas 13.0 computes `neg.s16` and `abs.s16` in 32 bits, and forgets to wrap the result if it is
/// widened next: -(-32768) becomes 32768. It is right for a 32-bit op between two conversions. LLVM
/// narrows such an op again up to its instruction selection, so this rewrites the PTX.
static std::string widenNegations(StringRef ptx) {
  Regex negation("(neg|abs)\\.s16[ \t]+([^,]+), ([^;]+);");
  std::string result;
  for (StringRef line : split(ptx, '\n')) {
    result += line.contains(".s16") ? negation.sub("{ .reg .s32 wide; cvt.s32.s16 wide, \\3; "
                                                   "\\1.s32 wide, wide; cvt.s16.s32 \\2, wide; }",
                                                   line)
                                    : line.str();
    result += line.end() == ptx.end() ? "" : "\n";
  }
  return result;
}

std::string DeviceCode::emitPtx() {
  return widenNegations(emitCode(*module, *machine, CodeGenFileType::AssemblyFile));
}

Expected<std::string> DeviceCode::emitModule(int32_t kernelCount) {
  SmallVector<CodeImage> images;
  ArrayRef<int32_t> archs = target.archs;
  if (archs.back() == SIMULATOR_ARCH) {
    images.emplace_back(SIMULATOR_ARCH, false, emitLlvmIr());
    archs = archs.drop_back();
  }
  if (archs.empty())
    return packImages(kernelCount, images, target.compresses);
  std::string ptx = emitPtx();
  if (std::optional<Toolkit> toolkit = target.assembles ? Toolkit::find() : std::nullopt)
    for (int32_t arch : archs) {
      images.emplace_back(arch, false, "");
      if (Error error = toolkit->assemble(ptx, archName(arch)).moveInto(images.back().bytes))
        return error;
    }
  images.emplace_back(target.ptxArch(), true, ptx);
  return packImages(kernelCount, images, target.compresses);
}

} // namespace opsmith
