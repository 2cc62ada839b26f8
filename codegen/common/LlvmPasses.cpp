#include "codegen/common/LlvmPasses.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace opsmith {

/// The loops arrive tiled and vectorized, so only clean-up is left. LLVM's -O2 would take three
/// times as long, and unroll and vectorize the scalar tails.
constexpr StringLiteral cleanUpPasses =
    "function(lower-expect,simplifycfg,sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

void describeMachine(mlir::Operation *module, const TargetMachine &machine) {
  mlir::Builder builder(module);
  module->setAttr(mlir::LLVM::LLVMDialect::getTargetTripleAttrName(),
                  builder.getStringAttr(machine.getTargetTriple().str()));
  module->setAttr(mlir::LLVM::LLVMDialect::getDataLayoutAttrName(),
                  builder.getStringAttr(machine.createDataLayout().getStringRepresentation()));
}

void cleanUp(Module &module, TargetMachine &machine, StringRef before) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, (before + cleanUpPasses).str()));
  passes.run(module, modules);
}

std::string emitCode(Module &module, TargetMachine &machine, CodeGenFileType type) {
  SmallString<0> bytes;
  {
    raw_svector_ostream stream(bytes);
    legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, stream, nullptr, type);
    passes.run(module);
  }
  return std::string(bytes);
}

} // namespace opsmith
