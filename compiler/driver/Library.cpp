#include "compiler/driver/Library.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Programs.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/cpu/contraction/Microkernel.h"
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/library/Header.h"
#include "codegen/library/Link.h"
#include "codegen/library/Tables.h"
#include "compiler/driver/SharedCode.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"
#include <set>

using namespace llvm;

namespace opsmith {
namespace {

/// Enough to spread the fixed cost of a pipeline, and few enough to keep every core busy.
constexpr size_t instancesPerObject = 4;
/// The GPU kernels of an object are compressed together, and those of one op are much alike.
constexpr size_t gpuInstancesPerObject = 8;

/// Code that becomes one object file: instances of an op, or without an op, every `solve`, or
/// functions that all ops share.
struct Unit {
  CpuTarget target;
  DefOp def = {};
  std::vector<Instance> instances = {};
  SizeValues specialized = {};
  mlir::OwningOpRef<mlir::ModuleOp> (*exportShared)(mlir::Location, const CpuTarget &) = nullptr;
};

} // namespace

PipelineOptions LibraryOptions::pipelineFor(const CpuTarget &target) const {
  PipelineOptions options = pipeline;
  options.target = target;
  if (target.level == CUDA_LEVEL)
    options.cuda = cuda;
  return options;
}

static Expected<OpCode> planOp(DefOp def, const LibraryOptions &options, std::vector<Unit> &units) {
  const CpuTarget &first = options.targets.front();
  OpCode code{
      def, MachineCode::symbolFor(solverName(def), options.resumed ? first : first.getBaseline())};
  auto targets = filter_to_vector(options.targets, [&](const CpuTarget &target) {
    return target.level != CUDA_LEVEL || !def.callsRoutines();
  });
  if (targets.empty())
    return createStringError("'" + def.getDefName() +
                             "' calls a C routine, so it needs cpu among the targets");
  auto listedFor = [&](const CpuTarget &target) {
    bool specializes = options.pipeline.optimizes && !options.resumed && target.level != CUDA_LEVEL;
    return specializes ? listedValuesOf(def) : SmallVector<SizeValues>();
  };
  std::set<Instance> distinct;
  for (const Instance &instance : instancesOf(def, options.pipeline.dtypes)) {
    const Instance &shared = *distinct.insert(representativeOf(def, instance)).first;
    for (const CpuTarget &target : targets) {
      std::string name = instanceName(def, shared);
      code.kernels[{instance, target.level}] = MachineCode::symbolFor(name, target);
      for (const SizeValues &values : listedFor(target))
        code.specialized[{values, instance, target.level}] =
            MachineCode::symbolFor(name + suffixFor(values), target);
    }
  }
  if (llvm::all_of(def.getOverloads(),
                   [&](DefOp each) { return instancesOf(each, options.pipeline.dtypes).empty(); }))
    return createStringError("'" + def.getDefName() + "' allows none of the chosen dtypes");
  for (const CpuTarget &target : targets) {
    SmallVector<SizeValues> all = listedFor(target);
    all.emplace_back();
    size_t most = target.level == CUDA_LEVEL ? gpuInstancesPerObject : instancesPerObject;
    for (const SizeValues &values : all)
      for (auto [number, instance] : enumerate(distinct)) {
        if (number % most == 0)
          units.push_back({target, def, {}, values});
        units.back().instances.push_back(instance);
      }
  }
  return code;
}

static mlir::OwningOpRef<mlir::ModuleOp> moduleOf(Program &program, const Unit &unit) {
  if (unit.exportShared)
    return unit.exportShared(program.getDefs().front().getLoc(), unit.target);
  return unit.def ? program.instancesOf(unit.def, unit.instances, unit.specialized)
                  : program.solversOf(program.getDefs());
}

static Expected<std::string> compileUnit(Program &program, const Unit &unit,
                                         const LibraryOptions &options, SharedCode &shared,
                                         size_t turn) {
  auto module = moduleOf(program, unit);
  PipelineOptions early = options.pipelineFor(unit.target);
  early.importsShared = true;
  PipelineOptions late = early;
  early.first = Stage::Entry;
  early.last = early.cuda ? Stage::Nests : Stage::Schedule;
  late.first = after(early.last);
  Error error = program.lower(*module, early);
  // With line tables, each function is its own op's, and none is shared.
  shared.share(turn, error || early.debugs ? mlir::ModuleOp() : *module, unit.target.level);
  if (error)
    return error;
  return program.compile(*module, late);
}

static Expected<std::vector<std::string>> compileUnits(Program &program, ArrayRef<Unit> units,
                                                       const LibraryOptions &options) {
  if (options.resumed) {
    auto object = program.compile(options.resumed, options.pipelineFor(options.targets.front()));
    return object ? Expected<std::vector<std::string>>(std::vector{*object}) : object.takeError();
  }
  std::vector<std::string> objects(units.size());
  size_t done = 0;
  std::mutex mutex;
  Error errors = Error::success();
  SharedCode shared;
  DefaultThreadPool pool(hardware_concurrency(options.jobs));
  for (size_t i = 0; i < units.size(); ++i)
    pool.async([&, i] {
      Error error = compileUnit(program, units[i], options, shared, i).moveInto(objects[i]);
      std::scoped_lock lock(mutex);
      errors = joinErrors(std::move(errors), std::move(error));
      if (options.reportProgress)
        options.reportProgress(++done, units.size());
    });
  pool.wait();
  if (errors)
    return errors;
  return objects;
}

/// The prefix of the library's names in C.
static Expected<std::string> identifierFor(StringRef name) {
  std::string identifier = name.str();
  std::replace_if(identifier.begin(), identifier.end(), [](char c) { return !isAlnum(c); }, '_');
  if (identifier.empty() || isDigit(identifier.front()) ||
      StringRef(identifier).starts_with_insensitive("opsmith"))
    return createStringError("'" + name +
                             "' cannot be a library's name, since it starts the names "
                             "of its C functions: begin it with a letter, but not with 'opsmith'");
  return identifier;
}

Error buildLibrary(Program &program, StringRef path, LibraryOptions options) {
  if (program.getDefs().empty())
    return createStringError("every op is private, so the library would be empty");
  bool isShared = sys::path::extension(path) == ".so";
  if (!isShared && sys::path::extension(path) != ".a")
    return createStringError("the output '" + path + "' must end in .so or .a");
  StringRef name = sys::path::stem(path), folder = sys::path::parent_path(path);
  name.consume_front("lib");
  SmallString<128> headerPath(folder);
  sys::path::append(headerPath, name + ".h");
  if (auto old = MemoryBuffer::getFile(headerPath);
      old && !(*old)->getBuffer().starts_with(headerMark.rtrim()))
    return createStringError("'" + headerPath + "' was not made by opsmith, and would be replaced");
  std::string identifier, header, library;
  if (Error error = identifierFor(name).moveInto(identifier))
    return error;
  if (Error error = generateHeader(identifier, program.getDefs()).moveInto(header))
    return error;
  if (std::error_code error =
          folder.empty() ? std::error_code() : sys::fs::create_directories(folder))
    return createFileError(folder, error);

  const CpuTarget &baseline = options.targets.front().getBaseline();
  // In a static library, the decompressor's symbols could clash with its host's. The embedded copy
  // of it is for this machine's architecture.
  options.cuda.compresses =
      isShared && !baseline.isForeign() && options.targets.back().level == CUDA_LEVEL;
  std::vector<Unit> units{{baseline}};
  bool reduces =
      any_of(program.getDefs(), [](DefOp def) { return !collect<ReduceOp>(def).empty(); });
  for (const CpuTarget &target : options.targets) {
    if (!options.pipeline.optimizes || target.level == CUDA_LEVEL)
      continue;
    units.push_back({.target = target, .exportShared = exportTileCopies});
    if (reduces)
      units.push_back({.target = target, .exportShared = exportMicrokernels});
  }
  std::vector<OpCode> ops;
  for (DefOp def : program.getDefs())
    if (Error error = planOp(def, options, units).moveInto(ops.emplace_back()))
      return error;
  std::vector<std::string> objects;
  if (Error error = compileUnits(program, units, options).moveInto(objects))
    return error;
  objects.push_back(
      compileTables(identifier, ops, isShared ? TableUse::Shared : TableUse::Static, baseline));
  if (Error error = (isShared ? linkShared(objects, sys::path::filename(path), baseline,
                                           options.cuda.compresses)
                              : linkStatic(objects, baseline))
                        .moveInto(library))
    return error;

  if (Error error = writeFile(path, library))
    return error;
  return writeFile(headerPath, header);
}

} // namespace opsmith
