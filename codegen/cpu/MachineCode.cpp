#include "codegen/cpu/MachineCode.h"
#include "codegen/common/LlvmPasses.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include <mutex>

using namespace llvm;

namespace opsmith {

void MachineCode::initializeBackEnds() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (auto *initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target, LLVMInitializeX86TargetMC,
          LLVMInitializeX86AsmPrinter, LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter})
      initialize();
  });
}

MachineCode::MachineCode(const CpuTarget &target, bool optimizes)
    : target(target), optimizes(optimizes) {
  initializeBackEnds();
  Triple triple(Triple::normalize(target.getTriple()));
  std::string error;
  machine.reset(
      TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, triple.isX86() ? target.name : "generic", "",
                                TargetOptions(), Reloc::PIC_, CodeModel::Small,
                                optimizes ? CodeGenOptLevel::Default : CodeGenOptLevel::None));
}

std::string MachineCode::symbolFor(const Twine &function, const CpuTarget &target) {
  return ("opsmith." + function + ".level" + Twine(target.level)).str();
}

std::unique_ptr<Module> MachineCode::createModule(StringRef name) {
  auto module = std::make_unique<Module>(name, context);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return module;
}

/// On x86, the loop that probes a large frame counts in r11. LLVM 22 may sink the prologue below an
/// early return, to where that register is in use. A store to the stack at the entry prevents that.
static void keepPrologueFirst(Function &function) {
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  builder.CreateStore(builder.getInt8(0), builder.CreateAlloca(builder.getInt8Ty()),
                      /*isVolatile=*/true);
}

static bool callsAnother(Function &function) {
  return any_of(instructions(function),
                [](Instruction &each) { return isa<CallInst>(each) && !isa<IntrinsicInst>(each); });
}

/// Without optimization, LLVM selects instructions with FastISel. On x86 that folds the load of one
/// float into a 16-byte blend, which may read past a tensor's end. It folds no volatile load.
static void keepLoadsExact(Module &module) {
  for (Function &function : module)
    for (Instruction &each : instructions(function))
      if (auto *load = dyn_cast<LoadInst>(&each))
        load->setVolatile(true);
}

std::unique_ptr<Module> MachineCode::translate(mlir::ModuleOp source) {
  describeMachine(source, *machine);
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(source, context, "opsmith");
  if (!module)
    return nullptr;

  std::string vectorBits = std::to_string(8 * target.vectorBytes);
  for (Function &function : *module) {
    if (function.getName().starts_with("__kmpc_"))
      function.setName("opsmith_rt_" + function.getName().drop_front(2).str());
    // A generated function has a dot in its name. One of the runtime's or libc's has none.
    if (function.hasExternalLinkage() && !function.isIntrinsic() &&
        (!function.isDeclaration() || function.getName().contains('.'))) {
      function.setName(symbolFor(function.getName(), target));
      // The JIT may load another object beyond the reach of a relative address.
      if (!function.isDeclaration())
        function.setVisibility(GlobalValue::HiddenVisibility);
    }
    if (function.isDeclaration())
      continue;
    function.addFnAttr(Attribute::NoUnwind);
    function.setUWTableKind(UWTableKind::Async);
    // A frame with buffers is larger than a stack's guard page, and must not step over it.
    function.addFnAttr("probe-stack", "inline-asm");
    keepPrologueFirst(function);
    // The hot loops are in functions that call no other.
    if (callsAnother(function))
      function.addFnAttr(Attribute::OptimizeForSize);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
  }
  if (optimizes)
    cleanUp(*module, *machine);
  else
    keepLoadsExact(*module);
  return module;
}

std::string MachineCode::emit(Module &module, CodeGenFileType type) {
  return emitCode(module, *machine, type);
}

} // namespace opsmith
