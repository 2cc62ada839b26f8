#include "compiler/driver/Pipeline.h"
#include "codegen/cpu/Passes.h"
#include "codegen/gpu/Passes.h"
#include "codegen/library/Embedded.h"
#include "compiler/Passes.h"
#include "dialects/formulas/Library.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/OpenMPToLLVM/ConvertOpenMPToLLVM.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace opsmith {

static void simplify(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

static void buildLoopLevel(OpPassManager &passes, const PipelineOptions &options) {
  if (options.cuda)
    passes.addPass(createDropRoutines());
  passes.addPass(createFormLoops({/*forGpu=*/options.cuda.has_value()}));
  passes.addPass(createFixSizes());
  passes.addPass(createCutBoxes());
  passes.addPass(createFuse());
  passes.addPass(createElideCopies());
  passes.addPass(createFindAliases());
  passes.addPass(createBindViews());
  if (options.cuda && options.cuda->hasTensorCores())
    passes.addPass(createFormSweeps());
  if (options.cuda || options.optimizes)
    passes.addPass(createSplitAccumulations({/*inBlocks=*/!options.cuda}));
  if (options.cuda) {
    passes.addPass(createInvertScatters());
    passes.addPass(createSliceScatters({/*innerOnly=*/true}));
    passes.addPass(createBucketScatters());
    passes.addPass(createAwaitChecks());
    passes.addPass(createExpandScratch());
    passes.addPass(createFindContractions());
    passes.addPass(createDistributeLoops());
    passes.addPass(createSplitLongRows());
    passes.addPass(createShareScans());
    passes.addPass(createKernelLimits());
    passes.addPass(createSolveScatters());
  } else if (options.optimizes) {
    passes.addPass(createInvertScatters());
    passes.addPass(createPrivatizeScatters());
    passes.addPass(createSliceScatters());
    passes.addPass(createFindContractions());
    passes.addPass(createUnrollLoops());
    // Neighbouring terms of an unrolled sum often read the same elements.
    passes.addPass(createCSEPass());
    passes.addPass(createFuseTiles());
    passes.addPass(createBlockLoops());
    passes.addPass(createDistributeLoops());
    passes.addPass(createTabulateValues());
    passes.addPass(createScreenChecks());
    passes.addPass(createFindRecords());
    passes.addPass(createStraightenIndices());
    passes.addPass(createReserveTiles());
  } else {
    passes.addPass(createSliceScatters());
    passes.addPass(createAssertAccesses());
  }
  passes.addPass(createPlaceScratch({/*forLanes=*/options.optimizes && !options.cuda}));
}

static void buildCpuStage(OpPassManager &passes, Stage stage, const PipelineOptions &options) {
  std::string cpu = options.target.name.str();
  if (stage == Stage::Schedule && options.optimizes) {
    passes.addPass(createTileContractions({cpu, options.importsShared}));
    passes.addPass(createSplitReductions());
    passes.addPass(createMergeCursors());
    passes.addPass(createChooseVariants({cpu}));
    passes.addPass(createPeelSmallCalls());
    passes.addPass(createOrderAxes());
    passes.addPass(createParallelize());
    passes.addPass(createChooseLockstep({cpu, options.importsShared}));
    passes.addPass(createVectorizeOuterLoops({cpu}));
    passes.addPass(createPrefetch());
    passes.addPass(createCopyTiles({cpu, options.importsShared}));
    passes.addPass(createStreamStores());
    passes.addPass(createSpecialize({cpu}));
    passes.addPass(createTile());
    passes.addPass(createSplitLongBodies());
    passes.addPass(createOutlineNests());
  } else if (stage == Stage::Vectors && options.optimizes) {
    passes.addPass(createVectorizeLockstep({cpu}));
    passes.addPass(createBlockSums());
    passes.addPass(createSplitGuards({cpu}));
    simplify(passes);
    passes.addPass(createVectorize({cpu}));
  } else if (stage == Stage::Vectors) {
    passes.addPass(createBlockSums());
  } else if (stage == Stage::Loops) {
    passes.addPass(createExpandHalves({cpu}));
    passes.addPass(createLowerNests());
    passes.addPass(createExpandFunctions(
        {.fuses = options.target.fusesProducts, .rounds = options.target.roundsToWhole()}));
    passes.addPass(createLowerAccesses({cpu}));
    passes.addPass(createCSEPass());
  }
}

static void buildCudaStage(OpPassManager &passes, Stage stage, const CudaTarget &target) {
  if (stage == Stage::Schedule) {
    passes.addPass(createGpuTileContractions({target.hasTensorCores()}));
    passes.addPass(createGpuTileSweeps());
    passes.addPass(createGpuSplitReductions());
    passes.addPass(createSortBuckets());
    passes.addPass(createReduceInWarps());
    passes.addPass(createGpuBlockSums());
    passes.addPass(createHoistUniforms());
    passes.addPass(createPlanKernels());
    passes.addPass(createOutlineKernels());
  } else if (stage == Stage::Vectors) {
    passes.addPass(createLowerNests());
    passes.addPass(createShareTiles());
    passes.addPass(createMapThreads());
    passes.addPass(createUnrollLanes());
  } else if (stage == Stage::Loops) {
    passes.addNestedPass<gpu::GPUModuleOp>(createExpandFunctions({.fuses = true, .rounds = true}));
    // What is left is in the host's code, which is for any CPU.
    passes.addPass(createExpandFunctions());
    passes.addPass(createLowerDeviceAccesses());
    passes.addPass(createCSEPass());
    passes.addPass(createFixWidths());
    passes.addPass(createMixRuns());
  } else if (stage == Stage::Nvvm) {
    OpPassManager &kernels = passes.nest<gpu::GPUModuleOp>();
    kernels.addPass(createSCFToControlFlowPass());
    kernels.addPass(createConvertGpuOpsToNVVMOps());
    kernels.addPass(createReconcileUnrealizedCastsPass());
    passes.addPass(createPassWordsByValue());
  } else if (stage == Stage::Llvm) {
    passes.addPass(createEmbedKernels(
        {llvm::map_to_vector(target.archs, archName), target.assembles, target.compresses}));
  }
}

static void buildStage(OpPassManager &passes, Stage stage, const PipelineOptions &options) {
  if (stage == Stage::Instances) {
    passes.addPass(createInline());
    passes.addPass(createDeriveSolver());
    passes.addPass(createInstantiate({llvm::map_to_vector(
        membersOf(options.dtypes), [](DType dtype) { return shortNameOf(dtype).str(); })}));
  } else if (stage == Stage::Entry) {
    passes.addPass(createZeroSizePaths());
    passes.addPass(createCheckAccesses());
  } else if (stage == Stage::Nests) {
    buildLoopLevel(passes, options);
    passes.addPass(createFormNests({options.lapack}));
    passes.addPass(createLowerScalars());
    // Cursors are merged only once their steps are the same values.
    passes.addPass(createCSEPass());
    simplify(passes);
    if (options.cuda)
      passes.addPass(createTabulateIndices());
  } else if (options.cuda) {
    buildCudaStage(passes, stage, *options.cuda);
  } else {
    buildCpuStage(passes, stage, options);
  }
  if (stage == Stage::Llvm) {
    passes.addPass(createSCFToControlFlowPass());
    passes.addPass(createLowerEntry());
    passes.addPass(createConvertToLLVMPass());
    passes.addPass(createReconcileUnrealizedCastsPass());
    if (options.debugs)
      passes.addPass(createAddLineTables());
  }
  for (const auto &[place, text] : options.extraPasses)
    if (place == stage)
      (void)parsePassPipeline(text, passes);
}

llvm::Error checkPipeline(StringRef text) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  OpPassManager passes(ModuleOp::getOperationName());
  if (succeeded(parsePassPipeline(text, passes, stream)))
    return llvm::Error::success();
  return llvm::createStringError("'" + text +
                                 "' is no pipeline of passes: " + StringRef(problem).trim());
}

void buildPipeline(OpPassManager &passes, const PipelineOptions &options) {
  auto verifyAfter = [&](int stage) {
    passes.addPass(createVerifyStage(
        {stageNames[stage].str(), options.cuda.has_value(), /*reference=*/!options.optimizes}));
  };
  if (options.first != Stage::Instances)
    verifyAfter(static_cast<int>(options.first) - 1);
  for (int stage = static_cast<int>(options.first); stage <= static_cast<int>(options.last);
       ++stage) {
    buildStage(passes, static_cast<Stage>(stage), options);
    verifyAfter(stage);
  }
}

DialectRegistry makeRegistry() {
  DialectRegistry registry;
  registry.insert<OpsmithDialect, arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
                  gpu::GPUDialect, LLVM::LLVMDialect, math::MathDialect, NVVM::NVVMDialect,
                  omp::OpenMPDialect, scf::SCFDialect, ub::UBDialect, vector::VectorDialect>();
  registry.addExtension(+[](MLIRContext *context, OpsmithDialect *) {
    formulas::Library::of(context).add(embeddedStandardOps());
  });
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertOpenMPToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerOpenMPDialectTranslation(registry);
  return registry;
}

void registerDialects(DialectRegistry &registry) { makeRegistry().appendTo(registry); }

llvm::Expected<Stage> findStage(StringRef name) {
  const auto *found = llvm::find(stageNames, name);
  if (found == std::end(stageNames))
    return llvm::createStringError("unknown stage '" + name + "'; choose from " +
                                   llvm::join(ArrayRef(stageNames), ", "));
  return static_cast<Stage>(found - stageNames);
}

namespace {

struct StageFlags : mlir::detail::PassOptions {
  Option<std::string> from{*this, "from", llvm::cl::desc("The first stage to run"),
                           llvm::cl::init("instances")};
  Option<std::string> stopAfter{*this, "stop-after", llvm::cl::desc("The last stage to run"),
                                llvm::cl::init("llvm")};

  llvm::Error chooseStages(PipelineOptions &options) const {
    if (llvm::Error error = findStage(from).moveInto(options.first))
      return error;
    if (llvm::Error error = findStage(stopAfter).moveInto(options.last))
      return error;
    if (options.first > options.last)
      return llvm::createStringError("the first stage comes after the last");
    return llvm::Error::success();
  }
};

struct CpuFlags : StageFlags {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The instruction set"),
                          llvm::cl::init("native")};
  Option<bool> reference{*this, "reference", llvm::cl::desc("Lower as -O0 does")};

  llvm::Error chooseTarget(PipelineOptions &options) const {
    options.optimizes = !reference;
    return findTarget(cpu).moveInto(options.target);
  }
};

struct CudaFlags : StageFlags {
  ListOption<std::string> archs{*this, "cuda-arch", llvm::cl::desc("The architectures")};

  llvm::Error chooseTarget(PipelineOptions &options) const {
    options.target = launcherTarget();
    return findCudaTarget(archs).moveInto(options.cuda);
  }
};

} // namespace

template <typename Flags>
static void registerPipeline(StringRef name, StringRef summary) {
  registerPassPipeline(
      name, summary,
      [](OpPassManager &passes, StringRef text, function_ref<LogicalResult(const Twine &)> fail) {
        Flags flags;
        PipelineOptions options;
        if (failed(flags.parseFromString(text)))
          return failure();
        if (llvm::Error error =
                llvm::joinErrors(flags.chooseTarget(options), flags.chooseStages(options)))
          return fail(llvm::toString(std::move(error)));
        buildPipeline(passes, options);
        return success();
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> visit) { visit(Flags()); });
}

void registerToolPasses() {
  registerPasses();
  registerTransformsPasses();
  registerSCFToControlFlowPass();
  registerConvertGpuOpsToNVVMOps();
  registerConvertToLLVMPass();
  registerReconcileUnrealizedCastsPass();
}

void registerPasses() {
  registerSharedPasses();
  registerCommonPasses();
  registerCpuPasses();
  registerGpuPasses();
  registerPipeline<CpuFlags>("opsmith-cpu-pipeline", "Lower defs to the LLVM dialect, for one CPU");
  registerPipeline<CudaFlags>("opsmith-cuda-pipeline",
                              "Lower defs to GPU kernels, and the host code that launches them");
}

} // namespace opsmith
