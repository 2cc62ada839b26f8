#include "codegen/library/Link.h"
#include "codegen/common/Programs.h"
#include "codegen/library/Embedded.h"
#include "lld/Common/Driver.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace opsmith {

static std::vector<NamedBytes> nameObjects(ArrayRef<std::string> objects) {
  std::vector<NamedBytes> inputs;
  for (auto [number, object] : enumerate(objects))
    inputs.push_back({std::to_string(number) + ".o", object});
  return inputs;
}

/// The embedded runtime is for this architecture. For another, its C compiler builds the runtime
/// from source, and links.
static Expected<std::string> runCrossCompiler(ArrayRef<std::string> objects,
                                              const CpuTarget &target,
                                              SmallVector<StringRef> flags) {
  std::string name = target.getTriple() + "-gcc";
  ErrorOr<std::string> compiler = sys::findProgramByName(name);
  if (!compiler)
    return createStringError("linking for " + target.name +
                             " needs its C compiler, and there is no '" + name + "' on the PATH");
  std::vector<NamedBytes> inputs = nameObjects(objects);
  inputs.push_back({"runtime.c", embeddedRuntimeSource()});
  flags.append({"-O2", "-fno-tree-vectorize", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE"});
  return runProgram(*compiler, inputs, flags, "link the library");
}

/// lld treats a failed write as fatal, as on a full disk. This makes `lldMain` return instead, with
/// the reason in its log.
static void leaveLld(void *log, const char *reason, bool) {
  static_cast<std::string *>(log)->append(reason);
  sys::Process::Exit(1);
}

static Expected<std::string> runLld(ArrayRef<NamedBytes> inputs, ArrayRef<std::string> flags) {
  return runOnFiles(inputs, [&](ArrayRef<std::string> paths, const std::string &output) -> Error {
    std::string log;
    // Despite its name, lld 22's --mmap-output-file builds the output in anonymous memory, and then
    // writes it. Without that flag, lld maps the file, and a full disk is a SIGBUS.
    std::vector<const char *> command{"ld.lld", "--threads=1", "--mmap-output-file", "-o",
                                      output.c_str()};
    for (const std::string &word : concat<const std::string>(paths, flags))
      command.push_back(word.c_str());
    raw_string_ostream stream(log);
    ScopedFatalErrorHandler handler(leaveLld, &log);
    CrashRecoveryContext::Enable();
    int status = lld::lldMain(command, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode;
    CrashRecoveryContext::Disable();
    if (status)
      return createStringError("cannot link the library in '" + sys::path::parent_path(output) +
                               "': " + StringRef(log).rtrim());
    return Error::success();
  });
}

/// The file of one of glibc's libraries, which this process has loaded too.
static std::string fileOf(const char *soname) {
  link_map *library = nullptr;
  dlinfo(dlopen(soname, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void *>(&library));
  return library->l_name;
}

Expected<std::string> linkShared(ArrayRef<std::string> objects, StringRef soname,
                                 const CpuTarget &target, bool decompresses) {
  // libgomp is named by its soname, because -lgomp can find LLVM's libomp instead.
  if (target.isForeign())
    return runCrossCompiler(objects, target,
                            {"-shared", "-Wl,-z,defs", "-Xlinker", "-soname", "-Xlinker", soname,
                             "-l:libgomp.so.1", "-lm"});
  std::vector<NamedBytes> inputs = nameObjects(objects);
  // A runtime that was built for AddressSanitizer calls the sanitizer's functions, which only the
  // host process defines.
  const char *undefined = LLVM_ADDRESS_SANITIZER_BUILD ? "-zundefs" : "-zdefs";
  std::vector<std::string> flags{"-shared",
                                 "--soname=" + soname.str(),
                                 undefined,
                                 "--build-id=sha1",
                                 "--eh-frame-hdr",
                                 "--hash-style=gnu",
                                 "--exclude-libs=ALL",
                                 "--as-needed",
                                 fileOf(LIBM_SO),
                                 fileOf(LIBC_SO),
                                 fileOf(LD_SO)};
  if (decompresses) {
    inputs.push_back({"liblzma.a", embeddedLzma()});
    flags.insert(flags.end(),
                 {"--defsym=opsmith_rt_decompress=lzma_stream_buffer_decode", "--gc-sections"});
  }
  inputs.insert(inputs.begin(), {"crtbeginS.o", embeddedCrtBegin()});
  inputs.insert(inputs.end(), {{"runtime.a", embeddedRuntime()},
                               {"libgcc.a", embeddedLibgcc()},
                               {"libc_nonshared.a", embeddedLibcNonshared()},
                               {"libgomp.so.1", embeddedGompStub()},
                               {"crtendS.o", embeddedCrtEnd()}});
  return runLld(inputs, flags);
}

/// Links the objects and the runtime into one relocatable object.
static Expected<std::string> mergeObjects(ArrayRef<std::string> objects, const CpuTarget &target) {
  if (target.isForeign())
    return runCrossCompiler(objects, target, {"-r", "-nostdlib"});
  std::vector<NamedBytes> inputs = nameObjects(objects);
  inputs.push_back({"runtime.a", embeddedRuntime()});
  return runLld(inputs, {"-r"});
}

Expected<std::string> linkStatic(ArrayRef<std::string> objects, const CpuTarget &target) {
  Expected<std::string> merged = mergeObjects(objects, target);
  if (!merged)
    return merged;
  auto binary = object::createBinary(MemoryBufferRef(*merged, "library.o"));
  if (!binary)
    return binary.takeError();
  objcopy::ConfigManager config;
  config.ELF.LocalizeHidden = true;
  std::string localized;
  raw_string_ostream stream(localized);
  if (Error error = objcopy::executeObjcopyOnBinary(config, **binary, stream))
    return error;

  NewArchiveMember member(MemoryBufferRef(localized, "library.o"));
  auto archive =
      writeArchiveToBuffer(member, SymtabWritingMode::NormalSymtab, object::Archive::K_GNU,
                           /*Deterministic=*/true, /*Thin=*/false);
  if (!archive)
    return archive.takeError();
  return (*archive)->getBuffer().str();
}

} // namespace opsmith
