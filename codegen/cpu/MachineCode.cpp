#include "codegen/cpu/MachineCode.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

namespace opsmith {

/// The loops arrive tiled and vectorized, so only clean-up is left. LLVM's -O2 would take three
/// times as long, and unroll and vectorize the scalar tails.
constexpr StringLiteral cleanUp =
    "function(simplifycfg,sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

MachineCode::MachineCode(const CpuTarget &target, bool optimizes)
    : target(target), optimizes(optimizes) {
  static const Triple triple(sys::getProcessTriple());
  static const Target *const backEnd = [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    std::string error;
    return TargetRegistry::lookupTarget(triple, error);
  }();
  machine.reset(backEnd->createTargetMachine(
      triple, target.name, "", TargetOptions(), Reloc::PIC_, CodeModel::Small,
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

std::unique_ptr<Module> MachineCode::translate(mlir::ModuleOp source) {
  mlir::Builder builder(source);
  source->setAttr(mlir::LLVM::LLVMDialect::getTargetTripleAttrName(),
                  builder.getStringAttr(machine->getTargetTriple().str()));
  source->setAttr(mlir::LLVM::LLVMDialect::getDataLayoutAttrName(),
                  builder.getStringAttr(machine->createDataLayout().getStringRepresentation()));
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(source, context, "opsmith");
  if (!module)
    return nullptr;

  std::string vectorBits = std::to_string(8 * target.vectorBytes);
  for (Function &function : *module) {
    if (function.getName().starts_with("__kmpc_"))
      function.setName("opsmith_rt_" + function.getName().drop_front(2).str());
    if (function.isDeclaration())
      continue;
    if (function.hasExternalLinkage()) {
      function.setName(symbolFor(function.getName(), target));
      function.setVisibility(GlobalValue::HiddenVisibility);
    }
    function.addFnAttr(Attribute::NoUnwind);
    function.setUWTableKind(UWTableKind::Async);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
  }
  if (optimizes)
    optimize(*module);
  return module;
}

void MachineCode::optimize(Module &module) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, cleanUp));
  passes.run(module, modules);
}

std::string MachineCode::emit(Module &module, CodeGenFileType type) {
  SmallString<0> bytes;
  {
    raw_svector_ostream stream(bytes);
    legacy::PassManager passes;
    machine->addPassesToEmitFile(passes, stream, nullptr, type);
    passes.run(module);
  }
  return std::string(bytes);
}

} // namespace opsmith
