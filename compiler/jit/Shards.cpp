// Shortens a JIT's first call, by compiling the functions of one kernel on several cores.
//
// A library has many kernels, so driver/Library.cpp keeps its cores busy with whole kernels, and
// driver/SharedCode.cpp only drops the functions that they have in common. A first call has one
// kernel, which that scheme would leave to one core. So after the `schedule` stage its functions
// are dealt out to *shards*: modules that are lowered side by side, and that ORC links.
//
// First calls in float32 for x86-64-v3, on two cores of an EPYC, as the best of five in ms:
//
//              copy   im2col   softmax   matmul   conv2d
//   whole       193      301       270      380      616
//   in shards   105      192       179      263      424
#include "compiler/jit/Shards.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Room.h"
#include "llvm/Support/Threading.h"
#include <atomic>
#include <pthread.h>

using namespace mlir;

namespace opsmith {

/// A weight is only a guess, so threads take several shards each, as they become free. More than
/// this gain nothing, since the heaviest function is about an eighth of its kernel.
constexpr size_t mostShards = 8;
/// In ops. A smaller shard takes as long to begin as to compile.
constexpr size_t leastWeight = 300;

static size_t countCores() { return llvm::hardware_concurrency().compute_thread_count(); }

/// A vector nest becomes several loops, and several times that if it has guards.
static size_t weightOf(func::FuncOp function) {
  constexpr size_t ofVectors = 8, ofGuards = 8;
  size_t weight = collect<Operation *>(function).size();
  for (NestOp nest : collect<NestOp>(function))
    if (nest.getLanes())
      weight += nest.getBody()->getOperations().size() * ofVectors *
                (nest.getBody()->getOps<WithinOp>().empty() ? 1 : ofGuards);
  return weight;
}

static void exportAll(ModuleOp module, StringRef prefix) {
  Renamings renamings;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!isInternal(function))
      continue;
    auto name = StringAttr::get(module.getContext(), prefix + "." + function.getSymName());
    renamings[function.getSymNameAttr()] = name;
    function.setSymNameAttr(name);
    makeExternal(function);
  }
  renameCallees(module, renamings);
}

/// Moves functions to other modules, the heaviest first, each to the lightest so far. Those that
/// use the module's data stay in it.
static std::vector<OwningOpRef<ModuleOp>> takeShards(ModuleOp module, StringRef prefix) {
  SmallVector<std::pair<size_t, func::FuncOp>> movable;
  size_t total = 0, kept = 0;
  for (auto function : module.getOps<func::FuncOp>()) {
    size_t weight = weightOf(function);
    total += weight;
    if (function.isDeclaration() || !collect<LLVM::AddressOfOp>(function).empty())
      kept += weight;
    else
      movable.emplace_back(weight, function);
  }
  size_t count = std::min(mostShards, total / leastWeight);
  if (count < 2 || countCores() < 2)
    return {};
  exportAll(module, prefix);
  SmallVector<ModuleOp> homes{module};
  std::vector<OwningOpRef<ModuleOp>> shards;
  while (homes.size() < count)
    homes.push_back(*shards.emplace_back(ModuleOp::create(module.getLoc())));
  auto declare = [](ModuleOp home, func::FuncOp function) {
    auto declaration = cast<func::FuncOp>(function->cloneWithoutRegions());
    declaration.setPrivate();
    home.push_back(declaration);
  };
  for (auto function : module.getOps<func::FuncOp>())
    if (llvm::none_of(movable, [&](auto each) { return each.second == function; }))
      for (ModuleOp home : llvm::drop_begin(homes))
        declare(home, function);

  SmallVector<size_t> loads(count);
  loads[0] = kept;
  llvm::sort(movable, [](auto a, auto b) { return a.first > b.first; });
  for (auto [weight, function] : movable) {
    size_t *lightest = llvm::min_element(loads);
    *lightest += weight;
    function->remove();
    for (auto [load, home] : llvm::zip(loads, homes))
      &load == lightest ? home.push_back(function) : declare(home, function);
  }
  return shards;
}

/// If no thread can be started, the caller's does all the work.
static void runTogether(size_t count, function_ref<void(size_t)> task) {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t number; (number = next++) < count;)
      task(number);
  };
  auto start = [](void *data) -> void * {
    return (*static_cast<decltype(work) *>(data))(), nullptr;
  };
  SmallVector<pthread_t> threads;
  for (pthread_t thread; threads.size() + 1 < std::min(count, countCores()) &&
                         has_room((threads.size() + 2) * threadMegabytes) &&
                         !pthread_create(&thread, nullptr, start, &work);)
    threads.push_back(thread);
  work();
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
}

llvm::Expected<std::string> compileInShards(Program &program, ModuleOp module,
                                            PipelineOptions options, StringRef prefix) {
  std::vector<OwningOpRef<ModuleOp>> others;
  if (!options.cuda) {
    PipelineOptions early = options;
    early.last = Stage::Schedule;
    if (llvm::Error error = program.lower(module, early))
      return error;
    options.first = after(early.last);
    others = takeShards(module, prefix);
  }
  std::vector<std::optional<llvm::Expected<std::string>>> objects(others.size() + 1);
  runTogether(objects.size(), [&](size_t number) {
    objects[number].emplace(program.compile(number ? *others[number - 1] : module, options));
  });
  llvm::Error errors = llvm::Error::success();
  std::string joined;
  for (llvm::Expected<std::string> &object : llvm::make_pointee_range(objects))
    if (object)
      joined += std::to_string(object->size()) + ":" + *object;
    else
      errors = llvm::joinErrors(std::move(errors), object.takeError());
  if (errors)
    return errors;
  return joined;
}

SmallVector<StringRef> objectsIn(StringRef shards) {
  SmallVector<StringRef> objects;
  for (size_t size = 0; !shards.consumeInteger(10, size); shards = shards.drop_front(1 + size))
    objects.push_back(shards.substr(1, size));
  return objects;
}

} // namespace opsmith
