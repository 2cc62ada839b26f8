// opsmith compile: sources to a library, or to the text of one stage.
#include "codegen/common/Programs.h"
#include "compiler/driver/Library.h"
#include "dialects/source/Limits.h"
#include "runtime/routine.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Plugins.h"
#include "tools/opsmith/Progress.h"
#include "tools/opsmith/Sources.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace opsmith {

namespace {

enum class Output : uint8_t { Library, Mlir, LlvmIr, Assembly, Ptx };

constexpr StringLiteral fingerprintAttr = "opsmith.from";

class CompileCommand : public Command {
public:
  CompileCommand() : Command("compile", "Compile sources to a library and a C header") {}
  Error run() override;

private:
  bool printsCode() const;
  Error addCpus(LibraryOptions &options) const;
  Error addTargets(LibraryOptions &options) const;
  Expected<LibraryOptions> parseOptions() const;
  Expected<std::string> printCode(Program &program, const LibraryOptions &library) const;

  cl::list<std::string> sources{cl::Positional, cl::OneOrMore, cl::desc("<source.mlir>..."), here,
                                ours};
  cl::opt<std::string> outputPath{"o", cl::value_desc("path"), here, ours,
                                  cl::desc("libname.so or libname.a, with name.h beside it; or the "
                                           "file for --emit")};
  cl::list<std::string> devices{"target",
                                cl::CommaSeparated,
                                cl::value_desc("cpu,cuda"),
                                here,
                                ours,
                                cl::desc("The kinds of device to compile for (default: cpu)")};
  cl::list<std::string> cpus{
      "cpu",
      cl::CommaSeparated,
      cl::value_desc("x86-64-v3,..."),
      here,
      ours,
      cl::desc("Instruction sets, native or aarch64 (default: v2, v3 and v4)")};
  cl::list<std::string> archs{
      "cuda-arch",
      cl::CommaSeparated,
      cl::value_desc("sm_80,..."),
      here,
      ours,
      cl::desc("GPU architectures, or simulator (default: sm_80 and sm_90)")};
  cl::list<std::string> dtypeNames{"dtypes",
                                   cl::CommaSeparated,
                                   cl::value_desc("f32,..."),
                                   here,
                                   ours,
                                   cl::desc("The dtypes of type variables (default: all)")};
  cl::opt<std::string> lapack{
      "lapack", cl::value_desc("file"), here, ours,
      cl::desc("The LAPACK that ops load (default: " OPSMITH_DEFAULT_LAPACK ")")};
  cl::opt<unsigned> jobs{
      "j",  cl::Prefix, cl::value_desc("N"),
      here, ours,       cl::desc("Threads to compile with (default: all cores)")};
  cl::opt<bool> reference{"O0", here, ours,
                          cl::desc("Serial scalar loops, with every access checked")};
  cl::opt<bool> debugs{"g", here, ours, cl::desc("Add line tables, for gdb and perf")};
  cl::list<std::string> plugins{"load-pass-plugin", cl::value_desc("file"), here, ours,
                                cl::desc("Load an MLIR pass plugin")};
  cl::list<std::string> extraPasses{"passes-after", cl::value_desc("stage=passes"), here, ours,
                                    cl::desc("Run these passes at the end of that stage")};
  cl::opt<Output> output{"emit", here, ours,
                         cl::desc("Print code for one target, instead of a library"),
                         cl::values(clEnumValN(Output::Mlir, "mlir", "MLIR"),
                                    clEnumValN(Output::LlvmIr, "llvm", "LLVM IR"),
                                    clEnumValN(Output::Assembly, "asm", "A CPU's assembly"),
                                    clEnumValN(Output::Ptx, "ptx", "A GPU's PTX"))};
  cl::opt<std::string> stopAfter{"stop-after", cl::value_desc("stage"), here, ours,
                                 cl::desc("Print MLIR after instances, entry, nests, schedule, "
                                          "vectors, loops, nvvm or llvm")};
  cl::opt<std::string> resume{
      "resume", cl::value_desc("file"), here, ours,
      cl::desc("Go on from what --stop-after printed, with the same flags")};
};

} // namespace

bool CompileCommand::printsCode() const { return output != Output::Library || !stopAfter.empty(); }

Error CompileCommand::addCpus(LibraryOptions &options) const {
  for (const std::string &name : cpus) {
    Expected<CpuTarget> target = findTarget(name);
    if (!target)
      return target.takeError();
    if (!options.targets.empty() && options.targets[0].architecture != target->architecture)
      return createStringError("one library cannot be for both " + options.targets[0].name +
                               " and " + name);
    if (none_of(options.targets,
                [&](const CpuTarget &known) { return known.level == target->level; }))
      options.targets.push_back(*target);
  }
  if (!cpus.empty())
    return Error::success();
  // The baseline is left out where there is better, and is all that -O0 needs.
  options.targets = cpuTargets();
  if (printsCode() || !resume.empty())
    options.targets = {hostTarget()};
  else if (reference)
    options.targets.truncate(1);
  else if (options.targets.size() > 1)
    options.targets.erase(options.targets.begin());
  return Error::success();
}

Error CompileCommand::addTargets(LibraryOptions &options) const {
  for (const std::string &device : devices)
    if (device != "cpu" && device != "cuda")
      return createStringError("cannot compile for '" + device + "'; choose from cpu, cuda");
  bool printsKernels = output == Output::Ptx || stopAfter == "nvvm";
  bool forCuda = devices.empty() ? printsKernels : is_contained(devices, "cuda");
  bool forCpu = devices.empty() ? !forCuda : is_contained(devices, "cpu");
  if (!forCuda && !archs.empty())
    return createStringError("--cuda-arch needs --target cuda");
  if (!forCuda && printsKernels)
    return createStringError("PTX and NVVM are a GPU's code, so they cannot go with --target cpu");
  if (!forCpu && (!cpus.empty() || output == Output::Assembly))
    return createStringError("--cpu and --emit asm need --target cpu");
  if (forCuda && reference)
    return createStringError("-O0 is for the CPU alone, and this is code for a GPU");
  if (Error error = forCpu ? addCpus(options) : Error::success())
    return error;
  if (forCuda)
    options.targets.push_back(launcherTarget(forCpu ? options.targets[0] : hostTarget()));
  return findCudaTarget(archs).moveInto(options.cuda);
}

Expected<LibraryOptions> CompileCommand::parseOptions() const {
  LibraryOptions options{.jobs = jobs};
  options.pipeline = {.optimizes = !reference,
                      .dtypes = dtypeNames.empty() ? dtypes::any : 0,
                      .lapack = lapack,
                      .debugs = debugs};
  if (Error error = addExtraPasses(plugins, extraPasses, options.pipeline))
    return error;
  if (Error error = addTargets(options))
    return error;
  for (const std::string &name : dtypeNames) {
    std::optional<DType> dtype = parseDType(name);
    if (!dtype)
      return createStringError("unknown dtype '" + name + "'; choose from " +
                               join(map_range(membersOf(dtypes::any), shortNameOf), ", "));
    options.pipeline.dtypes |= 1U << *dtype;
  }
  return options;
}

/// Stands for all that the tables of a resumed library must agree with.
static std::string fingerprintOf(const Program &program, const LibraryOptions &options) {
  const CpuTarget &target = options.targets.front();
  return utohexstr(
      xxh3_64bits(formatv("{0} {1} {2} {3} {4}", program.getText(), options.pipeline.dtypes,
                          target.name, target.level, options.pipeline.optimizes)
                      .str()));
}

Expected<std::string> CompileCommand::printCode(Program &program,
                                                const LibraryOptions &library) const {
  PipelineOptions options = library.pipelineFor(library.targets.front());
  mlir::OwningOpRef<mlir::ModuleOp> module =
      library.resumed ? mlir::ModuleOp(library.resumed).clone() : program.cloneSource();
  if (output > Output::Mlir) {
    if (!stopAfter.empty())
      return createStringError("--stop-after prints MLIR, so it cannot go with this --emit");
    return program.compile(*module, options,
                           output == Output::LlvmIr ? Emit::LlvmIr : Emit::Assembly);
  }
  if (!stopAfter.empty())
    if (Error error = findStage(stopAfter).moveInto(options.last))
      return error;
  if (after(options.last) < options.first)
    return createStringError("'" + resume + "' is already past the stage " + stopAfter);
  if (Error error = program.lower(*module, options))
    return error;
  mlir::Builder builder(*module);
  module.get()->setAttr(stageAttr,
                        builder.getStringAttr(stageNames[static_cast<int>(options.last)]));
  module.get()->setAttr(fingerprintAttr, builder.getStringAttr(fingerprintOf(program, library)));
  std::string text;
  raw_string_ostream(text) << *module << '\n';
  return text;
}

Error CompileCommand::run() {
  Expected<LibraryOptions> options = parseOptions();
  if (!options)
    return options.takeError();
  Program program;
  for (const std::string &source : sources) {
    if (sys::fs::equivalent(source, outputPath))
      return createStringError("the output would replace the source '" + source + "'");
    if (Error error = addFile(program, source))
      return error;
  }
  for (DefOp def : program.getDefs())
    if (size_t count = instancesOf(def, options->pipeline.dtypes).size();
        count > mostDTypeCombinations)
      return createStringError(
          formatv("'{0}' has {1} combinations of dtypes, and at most {2} can be "
                  "compiled ahead of time; narrow its classes, or use --dtypes",
                  def.getDefName(), count, mostDTypeCombinations));
  if ((printsCode() || !resume.empty()) && options->targets.size() > 1)
    return createStringError("code can be printed for only one CPU or target, or resumed for one");
  mlir::OwningOpRef<mlir::ModuleOp> resumed;
  if (Stage last{}; !resume.empty()) {
    if (Error error = program.readDump(resume, last).moveInto(resumed))
      return error;
    auto theirs = dyn_cast_or_null<mlir::StringAttr>(resumed.get()->removeAttr(fingerprintAttr));
    if (!theirs || theirs != fingerprintOf(program, *options))
      return createStringError(
          "'" + resume +
          "' was made from another source, or one of another name, or with another "
          "--dtypes, --cpu, --target or -O0");
    options->resumed = *resumed;
    options->pipeline.first = after(last);
  }

  if (printsCode() && is_contained({".so", ".a"}, sys::path::extension(outputPath)))
    return createStringError("--emit and --stop-after print text, and '" + outputPath +
                             "' is a library's name");
  Progress progress;
  if (printsCode()) {
    progress.followStages(program, sources.front());
    Expected<std::string> text = printCode(program, *options);
    progress.clear();
    if (!text)
      return text.takeError();
    if (!outputPath.empty() && outputPath != "-")
      return writeFile(outputPath, *text);
    outs() << *text;
    return Error::success();
  }
  if (outputPath.empty())
    return createStringError("name the library with -o, as in -o libmy.so");
  // The path is copied because lld resets every flag of the process when it starts, -o included.
  std::string path = outputPath;
  options->reportProgress = [&](size_t done, size_t all) {
    progress.show(formatv("compiling {0}: {1} of {2} parts", path, done, all));
  };
  return buildLibrary(program, path, *options);
}

std::unique_ptr<Command> makeCompileCommand() { return std::make_unique<CompileCommand>(); }

} // namespace opsmith
