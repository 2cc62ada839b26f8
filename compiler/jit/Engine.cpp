#include "compiler/jit/Engine.h"
#include "codegen/common/Room.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/library/Tables.h"
#include "compiler/jit/CallError.h"
#include "compiler/jit/DebugLibrary.h"
#include "compiler/jit/ForkGate.h"
#include "compiler/jit/Shards.h"
#include "runtime/cuda/kernel.h"
#include "runtime/routine.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace opsmith {

static ArrayRef<RuntimeFunction> runtimeFunctions() {
#define OPSMITH_LIST(name) {"opsmith_rt_" #name, reinterpret_cast<void *>(&opsmith_rt_##name)},
  static const RuntimeFunction all[] = {OPSMITH_RUNTIME_FUNCTIONS(OPSMITH_LIST)
                                            OPSMITH_CUDA_RUNTIME_FUNCTIONS(OPSMITH_LIST)
                                                OPSMITH_ROUTINE_FUNCTIONS(OPSMITH_LIST)};
#undef OPSMITH_LIST
  return all;
}

static orc::SymbolMap runtimeSymbols(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  for (auto [name, address] : runtimeFunctions())
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                          JITSymbolFlags::Exported};
  return symbols;
}

OpsmithStatus describeFailure(Error error, OpsmithStatus usual, std::string &message) {
  OpsmithStatus status = usual;
  visitErrors(error, [&](const ErrorInfoBase &each) {
    if (each.convertToErrorCode() == std::errc::not_enough_memory)
      status = OPSMITH_ERROR_MEMORY;
    else if (each.isA<CallError>())
      status = static_cast<const CallError &>(each).status;
  });
  message = toString(std::move(error));
  return status;
}

OpsmithStatus describeFailure(Error error, char *message, size_t capacity) {
  std::string text;
  OpsmithStatus status = describeFailure(std::move(error), OPSMITH_ERROR_COMPILE, text);
  (void)std::snprintf(message, capacity, "%s", text.c_str());
  return status;
}

Engine::Engine() : LazyCompiler() {
  compile = [](LazyCompiler *self, const OpsmithOp *op, const int32_t *dtypes,
               const int64_t *values, int32_t level, GeneratedFunction *entry, char *message,
               size_t capacity) {
    ForkDelay noForks;
    auto &engine = *static_cast<Engine *>(self);
    const auto &table = tableOf(*op);
    Expected<GeneratedFunction> function = engine.functionFor(*op, dtypes, values, level);
    if (!function)
      return describeFailure(function.takeError(), message, capacity);
    if (values)
      engine.listSpecialized(table, dtypes, ArrayRef(values, table.specialized_count), level,
                             *function);
    std::atomic_ref(*entry).store(*function, std::memory_order_release);
    return OPSMITH_OK;
  };
}

Engine::~Engine() = default;

Expected<Engine &> Engine::ofOp(const OpsmithOp *op) {
  // A compiled library has its own copy of the runtime, whose tables may be of another release.
  if (op->call != opsmith_rt_call)
    return make_error<CallError>(
        OPSMITH_ERROR_UNSUPPORTED,
        op->name + Twine(": it is from a compiled library, which has no source to explain or time "
                         "it by; give its source to the JIT"));
  return *static_cast<Engine *>(tableOf(*op).lazy);
}

Error Engine::start(const EngineOptions &wanted) {
  StringRef cpu = wanted.cpu;
  std::string debugs = sys::Process::GetEnv("OPSMITH_DEBUG").value_or("");
  if (!is_contained({"", "0", "1"}, debugs))
    return createStringError("OPSMITH_DEBUG is '" + debugs + "', and must be 0 or 1");
  options.optimizes = wanted.optimizes;
  options.debugs = wanted.debugs || debugs == "1";
  options.first = Stage::Entry;
  if (Error error = findTarget(cpu).moveInto(options.target))
    return error;
  if (options.target.level > hostTarget().level || options.target.isForeign())
    return createStringError("this machine cannot run " + cpu + " code; its best is " +
                             hostTarget().name);

  MachineCode::initializeBackEnds();
  warning = toString(cache.open());
  std::string tables = cantFail(cache.get({program.getText(), "tables"}, [&] {
    auto ops = map_to_vector<0>(program.getDefs(), [](DefOp def) { return OpCode{def}; });
    return compileTables("jit", ops, TableUse::Jit, options.target);
  }));
  if (Error error =
          orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create().moveInto(orc))
    return error;
  orc::SymbolMap symbols = runtimeSymbols(*orc);
  symbols[orc->mangleAndIntern(lazyCompilerSymbol)] = {
      orc::ExecutorAddr::fromPtr(static_cast<LazyCompiler *>(this)), JITSymbolFlags::Exported};
  if (Error error = orc->getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))))
    return error;
  Expected<void *> getter = load(StringRef(tables), libraryGetter("jit"));
  if (!getter)
    return getter.takeError();
  library = reinterpret_cast<const OpsmithLibrary *(*)()>(*getter)();
  return Error::success();
}

Expected<Engine::Kernel> Engine::findKernel(const OpsmithOp &op, const int32_t *dtypes,
                                            const int64_t *values, int32_t level) const {
  const auto &table = tableOf(op);
  Kernel kernel;
  kernel.options = options;
  // Reference code is the same for all sizes.
  if (values && options.optimizes)
    kernel.values.assign(values, values + table.specialized_count);
  if (level == CUDA_LEVEL) {
    if (!options.optimizes)
      return createStringError("the tensors are on a GPU, and reference code is for the CPU alone");
    kernel.options.target = launcherTarget();
    kernel.options.cuda = localCudaTarget();
  }
  SmallVector<DefOp> defs = program.getDefs();
  DefOp def = kernel.def = find_if(defs, [&](DefOp each) {
                             return each.getDefName() == op.name;
                           })->getOverloads()[table.overload];
  if (dtypes)
    kernel.instance = representativeOf(def, Instance(dtypes, dtypes + def.getVariables().size()));
  kernel.symbol = MachineCode::symbolFor(
      dtypes ? instanceName(def, kernel.instance) + suffixFor(kernel.values) : solverName(def),
      kernel.options.target);
  return kernel;
}

Expected<GeneratedFunction> Engine::functionFor(const OpsmithOp &op, const int32_t *dtypes,
                                                const int64_t *values, int32_t level) {
  std::scoped_lock lock(mutex);
  Kernel kernel;
  if (Error error = checkRoom())
    return error;
  if (Error error = findKernel(op, dtypes, values, level).moveInto(kernel))
    return error;
  const std::string &name = kernel.symbol;
  if (GeneratedFunction known = compiled.lookup(name))
    return known;

  const PipelineOptions &chosen = kernel.options;
  auto compileKernel = [&] {
    auto module = dtypes ? program.instancesOf(kernel.def, kernel.instance, kernel.values)
                         : program.solversOf(kernel.def);
    return compileInShards(program, *module, chosen, name);
  };
  std::string archs = chosen.cuda ? join(map_range(chosen.cuda->archs, archName), ",") : "";
  // Line tables name the sources' folders, which are not among the cache's inputs.
  Expected<std::string> object = chosen.debugs
                                     ? compileKernel()
                                     : cache.get({program.getText(), name, chosen.target.name,
                                                  archs, chosen.optimizes ? "" : "O0"},
                                                 compileKernel);
  if (!object)
    return object.takeError();
  void *address = nullptr;
  if (chosen.debugs) {
    if (Error error =
            loadAsLibrary(objectsIn(*object), name, runtimeFunctions(), chosen.target, cache)
                .moveInto(debugLibraries.emplace_back()))
      return error;
    address = debugLibraries.back().get();
  } else if (Error error = load(objectsIn(*object), name).moveInto(address)) {
    return error;
  }
  kernelCount += dtypes ? 1 : 0;
  return compiled[name] = reinterpret_cast<GeneratedFunction>(address);
}

/// Two threads that ask for one kernel at once both list it, which does no harm.
void Engine::listSpecialized(const OpTable &table, const int32_t *dtypes, ArrayRef<int64_t> values,
                             int32_t level, GeneratedFunction function) {
  std::scoped_lock lock(mutex);
  auto entry = static_cast<int64_t>(kernel_entry(dtypes, table.variable_count, level));
  specialized.push_back({*table.specialized, entry, {}, function});
  llvm::copy(values, specialized.back().values);
  std::atomic_ref(*table.specialized).store(&specialized.back(), std::memory_order_release);
}

Expected<void *> Engine::load(ArrayRef<StringRef> objects, StringRef symbol) {
  for (StringRef object : objects)
    if (Error error = orc->addObjectFile(MemoryBuffer::getMemBufferCopy(object)))
      return error;
  Expected<orc::ExecutorAddr> address = orc->lookup(symbol);
  if (!address)
    return address.takeError();
  return address->toPtr<void *>();
}

Expected<std::shared_ptr<void>> Engine::loadAside(StringRef object, StringRef symbol) {
  Expected<orc::JITDylib &> own = orc->createJITDylib("aside" + std::to_string(++asideCount));
  if (!own)
    return own.takeError();
  std::shared_ptr<void> keeper(&*own, [this](orc::JITDylib *dylib) {
    consumeError(orc->getExecutionSession().removeJITDylib(*dylib));
  });
  own->addToLinkOrder(orc->getMainJITDylib());
  if (Error error = orc->addObjectFile(*own, MemoryBuffer::getMemBufferCopy(object)))
    return error;
  Expected<orc::ExecutorAddr> address = orc->lookup(*own, symbol);
  if (!address)
    return address.takeError();
  return std::shared_ptr<void>(keeper, address->toPtr<void *>());
}

} // namespace opsmith
