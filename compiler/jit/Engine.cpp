#include "compiler/jit/Engine.h"
#include "codegen/common/Room.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/library/Tables.h"
#include "compiler/jit/ForkGate.h"
#include "compiler/jit/Shards.h"
#include "runtime/cuda/kernel.h"
#include "runtime/routine.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace llvm;

namespace opsmith {

static orc::SymbolMap runtimeSymbols(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
#define OPSMITH_DEFINE(name)                                                                       \
  symbols[jit.mangleAndIntern("opsmith_rt_" #name)] = {                                            \
      orc::ExecutorAddr::fromPtr(&opsmith_rt_##name), JITSymbolFlags::Exported};
  OPSMITH_RUNTIME_FUNCTIONS(OPSMITH_DEFINE)
  OPSMITH_CUDA_RUNTIME_FUNCTIONS(OPSMITH_DEFINE)
  OPSMITH_ROUTINE_FUNCTIONS(OPSMITH_DEFINE)
#undef OPSMITH_DEFINE
  return symbols;
}

OpsmithStatus describeFailure(Error error, OpsmithStatus usual, std::string &message) {
  OpsmithStatus status = usual;
  visitErrors(error, [&](const ErrorInfoBase &each) {
    if (each.convertToErrorCode() == std::errc::not_enough_memory)
      status = OPSMITH_ERROR_MEMORY;
  });
  message = toString(std::move(error));
  return status;
}

Engine::Engine() : LazyCompiler() {
  compile = [](LazyCompiler *self, const OpsmithOp *op, const int32_t *dtypes,
               const int64_t *values, int32_t level, GeneratedFunction *entry, char *message,
               size_t capacity) {
    auto noForks = delayForks();
    auto &engine = *static_cast<Engine *>(self);
    const auto &table = *static_cast<const OpTable *>(op->implementation);
    ArrayRef<int64_t> sizes(values, values ? table.specialized_count : 0);
    Expected<GeneratedFunction> function = engine.functionFor(*op, dtypes, sizes, level);
    if (!function) {
      std::string text;
      OpsmithStatus status = describeFailure(function.takeError(), OPSMITH_ERROR_COMPILE, text);
      (void)std::snprintf(message, capacity, "%s", text.c_str());
      return status;
    }
    if (values)
      engine.listSpecialized(table, dtypes, sizes, level, *function);
    std::atomic_ref(*entry).store(*function, std::memory_order_release);
    return OPSMITH_OK;
  };
}

Engine::~Engine() = default;

Error Engine::start(StringRef cpu, bool optimizes) {
  options.optimizes = optimizes;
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

Expected<GeneratedFunction> Engine::functionFor(const OpsmithOp &op, const int32_t *dtypes,
                                                ArrayRef<int64_t> values, int32_t level) {
  // Reference code is the same for all sizes.
  if (!options.optimizes)
    values = {};
  PipelineOptions chosen = options;
  if (level == CUDA_LEVEL) {
    if (!options.optimizes)
      return createStringError("the tensors are on a GPU, and reference code is for the CPU alone");
    chosen.target = launcherTarget();
    chosen.cuda = localCudaTarget();
  }
  std::scoped_lock lock(mutex);
  if (Error error = checkRoom())
    return error;
  SmallVector<DefOp> defs = program.getDefs();
  DefOp def = find_if(defs, [&](DefOp each) {
                return each.getDefName() == op.name;
              })->getOverloads()[static_cast<const OpTable *>(op.implementation)->overload];
  Instance instance;
  if (dtypes)
    instance = representativeOf(def, Instance(dtypes, dtypes + def.getVariables().size()));
  std::string name = MachineCode::symbolFor(
      dtypes ? instanceName(def, instance) + suffixFor(values) : solverName(def), chosen.target);
  if (GeneratedFunction known = compiled.lookup(name))
    return known;

  std::string archs = chosen.cuda ? join(map_range(chosen.cuda->archs, archName), ",") : "";
  Expected<std::string> object = cache.get(
      {program.getText(), name, chosen.target.name, archs, chosen.optimizes ? "" : "O0"}, [&] {
        auto module = dtypes ? program.instancesOf(def, instance, values) : program.solversOf(def);
        return compileInShards(program, *module, chosen, name);
      });
  if (!object)
    return object.takeError();
  Expected<void *> address = load(objectsIn(*object), name);
  if (!address)
    return address.takeError();
  kernelCount += dtypes ? 1 : 0;
  return compiled[name] = reinterpret_cast<GeneratedFunction>(*address);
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

} // namespace opsmith
