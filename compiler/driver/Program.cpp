#include "compiler/driver/Program.h"
#include "codegen/common/Programs.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Room.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/gpu/DeviceCode.h"
#include "compiler/Passes.h"
#include "compiler/frontend/Source.h"
#include "dialects/analysis/Specialization.h"
#include "dialects/formulas/Library.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace opsmith {

/// A pass would load the dialects that it depends on, while other threads are using the context.
static DialectRegistry withDialectsOfPasses(DialectRegistry registry) {
  OpPassManager passes;
  PipelineOptions options{hostTarget()};
  buildPipeline(passes, options);
  options.cuda = llvm::cantFail(findCudaTarget({}));
  buildPipeline(passes, options);
  passes.getDependentDialects(registry);
  return registry;
}

namespace {

/// With a pool, a context is safe for threads. With this one, it starts none of its own.
class InlinePool : public llvm::ThreadPoolInterface {
public:
  void wait() override {}
  void wait(llvm::ThreadPoolTaskGroup &) override {}
  unsigned getMaxConcurrency() const override { return 1; }

private:
  void asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *) override {
    task();
  }
};

} // namespace

Program::Program()
    : pool(std::make_unique<InlinePool>()),
      context(withDialectsOfPasses(makeRegistry()), MLIRContext::Threading::DISABLED),
      source(ModuleOp::create(UnknownLoc::get(&context))) {
  context.setThreadPool(*pool);
  context.loadAllAvailableDialects();
}

llvm::Error Program::addFile(StringRef path) {
  llvm::Expected<std::string> text = readFile(path);
  return text ? addSource(*text, path) : text.takeError();
}

OwningOpRef<ModuleOp> Program::parse(StringRef text, StringRef name) {
  text.consume_front("\xEF\xBB\xBF");
  llvm::SourceMgr own;
  own.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(diagnostics.addFile(text, name)), {});
  formulas::Library::of(&context).startSource();
  return parseSourceFile<ModuleOp>(own, ParserConfig(&context, /*verifyAfterParse=*/false));
}

llvm::Expected<OwningOpRef<ModuleOp>> Program::readDump(StringRef path, Stage &stage) {
  llvm::Expected<std::string> text = readFile(path);
  return text ? parseDump(*text, path, stage) : text.takeError();
}

llvm::Expected<OwningOpRef<ModuleOp>> Program::parseDump(StringRef text, StringRef name,
                                                         Stage &stage) {
  OwningOpRef<ModuleOp> module = parse(text, name);
  if (!module || failed(verify(*module)))
    return diagnostics.take();
  auto stageName = dyn_cast_or_null<StringAttr>(module.get()->removeAttr(stageAttr));
  if (!stageName)
    return llvm::createStringError("'" + name + "' was not printed by --stop-after");
  if (llvm::Error error = findStage(stageName).moveInto(stage))
    return error;
  return module;
}

llvm::Error Program::addSource(StringRef text, StringRef name, StringRef origins) {
  if (text.starts_with("\177ELF") || text.starts_with("!<arch>"))
    return llvm::createStringError("'" + name + "' is a compiled library, and not a source");
  if (llvm::Error error = checkText(text, name))
    return error;
  if (llvm::Error error = checkRoom(text.size() * bytesPerSourceByte))
    return error;
  OwningOpRef<ModuleOp> parsed = parse(text, name);
  if (parsed && parsed.get()->hasAttr(stageAttr))
    return llvm::createStringError("'" + name +
                                   "' was printed by --stop-after, so it goes after "
                                   "--resume, beside the source that it was made from");
  if (parsed && parsed->getBody()->empty())
    return llvm::createStringError("'" + name + "' defines no op");
  if (!parsed || failed(admitSource(*parsed, *source, inliner)))
    return diagnostics.take();
  formulas::Library::of(&context).add(text);
  if (llvm::Error error = lines.add(name, text, origins))
    return error;
  for (StringRef part : {text, llvm::sys::path::filename(name), origins})
    allText += std::to_string(part.size()) + ":" + part.str();
  source->getBody()->getOperations().splice(source->getBody()->end(),
                                            parsed->getBody()->getOperations());
  return llvm::Error::success();
}

void Program::hideOps() {
  for (DefOp def : source->getOps<DefOp>())
    def.setIsPrivate(true);
  allText += allText.empty() ? "" : "hidden:";
}

SmallVector<DefOp> Program::getDefs() const {
  return llvm::filter_to_vector<6>(source.get().getOps<DefOp>(), std::not_fn(&DefOp::getIsPrivate));
}

OwningOpRef<ModuleOp> Program::cloneSource() const {
  OwningOpRef<ModuleOp> module = source.get().clone();
  lines.relocate(*module);
  return module;
}

OwningOpRef<ModuleOp> Program::solversOf(ArrayRef<DefOp> defs) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(source->getLoc());
  for (DefOp def : defs)
    module->push_back(deriveSolver(def));
  lines.relocate(*module);
  return module;
}

OwningOpRef<ModuleOp> Program::instancesOf(DefOp def, ArrayRef<Instance> instances,
                                           ArrayRef<int64_t> specialized) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(def.getLoc());
  for (const Instance &instance : instances) {
    DefOp own = instantiate(def, instance);
    if (!specialized.empty())
      specializeInstance(own, def, specialized);
    module->push_back(own);
  }
  lines.relocate(*module);
  return module;
}

static llvm::Error checkRoomFor(ModuleOp module) {
  size_t ops = 0;
  module.walk([&](Operation *) { ++ops; });
  return checkRoom(ops * bytesPerOp);
}

llvm::Error Program::lower(ModuleOp module, const PipelineOptions &options) {
  if (options.debugs)
    module->setAttr(debugsAttr, UnitAttr::get(&context));
  for (PipelineOptions one = options; one.first <= options.last; one.first = after(one.first)) {
    one.last = one.first;
    if (reportStage)
      reportStage(stageNames[static_cast<int>(one.first)]);
    PassManager passes(&context);
    buildPipeline(passes, one);
    // opsmith-opt verifies after each pass. Here once, at the end, takes a fraction of the time.
    passes.enableVerifier(false);
    if (llvm::Error error = checkRoomFor(module))
      return error;
    if (failed(passes.run(module)))
      return diagnostics.take();
  }
  return failed(verify(module)) ? diagnostics.take() : llvm::Error::success();
}

llvm::Expected<std::string> Program::compile(ModuleOp module, const PipelineOptions &options,
                                             Emit emit) {
  if (options.cuda && emit != Emit::Object)
    return printKernels(module, options, emit);
  if (llvm::Error error = lower(module, options))
    return error;
  if (llvm::Error error = checkRoomFor(module))
    return error;
  if (reportStage)
    reportStage("machine code");
  llvm::scope_exit reportEnd([&] {
    if (reportStage)
      reportStage("");
  });
  MachineCode machine(options.target, options.optimizes);
  std::unique_ptr<llvm::Module> translated = machine.translate(module);
  if (!translated)
    return diagnostics.take();
  if (emit != Emit::LlvmIr)
    return machine.emit(*translated, emit == Emit::Object ? llvm::CodeGenFileType::ObjectFile
                                                          : llvm::CodeGenFileType::AssemblyFile);
  std::string text;
  llvm::raw_string_ostream(text) << *translated;
  return text;
}

llvm::Expected<std::string> Program::printKernels(ModuleOp module, PipelineOptions options,
                                                  Emit emit) {
  if (options.first > Stage::Llvm)
    return llvm::createStringError("after the stage llvm, the kernels are only data");
  options.last = Stage::Nvvm;
  if (llvm::Error error = lower(module, options))
    return error;
  auto kernels = module.getOps<gpu::GPUModuleOp>();
  if (kernels.empty())
    return "";
  DeviceCode code(*options.cuda);
  if (llvm::Error error = code.translate(*kernels.begin()))
    return error;
  return emit == Emit::LlvmIr ? code.emitLlvmIr() : code.emitPtx();
}

} // namespace opsmith
