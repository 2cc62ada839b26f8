#include "compiler/Pipeline.h"
#include "codegen/cpu/Passes.h"
#include "compiler/transforms/Passes.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/OpenMPToLLVM/ConvertOpenMPToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace opsmith {

static void simplify(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

static void buildStage(OpPassManager &passes, Stage stage, const PipelineOptions &options) {
  std::string cpu = options.target.name.str();
  switch (stage) {
  case Stage::Instances:
    passes.addPass(createDeriveSolver());
    passes.addPass(createInstantiate({llvm::map_to_vector(
        membersOf(options.dtypes), [](DType dtype) { return shortNameOf(dtype).str(); })}));
    return;
  case Stage::Entry:
    passes.addPass(createZeroSizePaths());
    passes.addPass(createCheckAccesses());
    return;
  case Stage::Nests:
    passes.addPass(createFormNests({/*reference=*/!options.optimizes}));
    passes.addPass(createLowerScalars());
    return simplify(passes);
  case Stage::Schedule:
    if (!options.optimizes)
      return;
    passes.addPass(createChooseVariants({cpu}));
    passes.addPass(createPeelSmallCalls());
    passes.addPass(createOrderAxes());
    passes.addPass(createParallelize());
    passes.addPass(createStreamStores());
    passes.addPass(createSpecialize());
    passes.addPass(createTile());
    passes.addPass(createOutlineNests());
    return;
  case Stage::Vectors:
    if (!options.optimizes)
      return;
    passes.addPass(createSplitGuards({cpu}));
    simplify(passes);
    passes.addPass(createVectorize({cpu}));
    return;
  case Stage::Loops:
    passes.addPass(createExpandHalves({cpu}));
    passes.addPass(createLowerNests());
    passes.addPass(createLowerAccesses({cpu}));
    passes.addPass(createCSEPass());
    return;
  case Stage::Llvm:
    passes.addPass(createSCFToControlFlowPass());
    passes.addPass(createLowerEntry());
    passes.addPass(createConvertToLLVMPass());
    passes.addPass(createReconcileUnrealizedCastsPass());
    return;
  }
}

void buildPipeline(OpPassManager &passes, const PipelineOptions &options) {
  for (Stage stage : llvm::enum_seq_inclusive(options.first, options.last,
                                              llvm::force_iteration_on_noniterable_enum))
    buildStage(passes, stage, options);
}

DialectRegistry makeRegistry() {
  DialectRegistry registry;
  registry.insert<OpsmithDialect, arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
                  LLVM::LLVMDialect, math::MathDialect, omp::OpenMPDialect, scf::SCFDialect,
                  ub::UBDialect, vector::VectorDialect>();
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertOpenMPToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerOpenMPDialectTranslation(registry);
  return registry;
}

namespace {

struct PipelineFlags : PassPipelineOptions<PipelineFlags> {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The instruction set"),
                          llvm::cl::init("native")};
  Option<bool> reference{*this, "reference", llvm::cl::desc("Lower as -O0 does")};
  Option<std::string> from{*this, "from", llvm::cl::desc("The first stage to run"),
                           llvm::cl::init("instances")};
  Option<std::string> stopAfter{*this, "stop-after", llvm::cl::desc("The last stage to run"),
                                llvm::cl::init("llvm")};
};

} // namespace

llvm::Expected<Stage> findStage(StringRef name) {
  const auto *found = llvm::find(stageNames, name);
  if (found == std::end(stageNames))
    return llvm::createStringError("unknown stage '" + name + "'; choose from " +
                                   llvm::join(ArrayRef(stageNames), ", "));
  return static_cast<Stage>(found - stageNames);
}

static llvm::Error parseFlags(const PipelineFlags &flags, PipelineOptions &options) {
  options.optimizes = !flags.reference;
  if (llvm::Error error = findTarget(flags.cpu).moveInto(options.target))
    return error;
  if (llvm::Error error = findStage(flags.from).moveInto(options.first))
    return error;
  if (llvm::Error error = findStage(flags.stopAfter).moveInto(options.last))
    return error;
  if (options.first > options.last)
    return llvm::createStringError("the first stage comes after the last");
  return llvm::Error::success();
}

void registerPasses() {
  registerSharedPasses();
  registerCpuPasses();
  registerPassPipeline(
      "opsmith-cpu-pipeline", "Lower defs to the LLVM dialect, for one CPU",
      [](OpPassManager &passes, StringRef text, function_ref<LogicalResult(const Twine &)> fail) {
        PipelineFlags flags;
        PipelineOptions options;
        if (failed(flags.parseFromString(text)))
          return failure();
        if (llvm::Error error = parseFlags(flags, options))
          return fail(llvm::toString(std::move(error)));
        buildPipeline(passes, options);
        return success();
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> visit) { visit(PipelineFlags()); });
}

} // namespace opsmith
