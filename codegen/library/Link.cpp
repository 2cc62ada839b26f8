#include "codegen/library/Link.h"
#include "codegen/common/Programs.h"
#include "codegen/library/Embedded.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace opsmith {

/// For another architecture, its C compiler builds the runtime from source.
static Expected<std::string> runLinker(ArrayRef<std::string> objects, const CpuTarget &target,
                                       SmallVector<StringRef> flags) {
  std::string name = target.isForeign() ? target.getTriple() + "-gcc" : "cc";
  ErrorOr<std::string> compiler = sys::findProgramByName(name);
  if (!compiler)
    return createStringError("linking needs a C compiler, and there is no '" + name +
                             "' on the PATH");
  std::vector<NamedBytes> inputs;
  for (auto [number, object] : enumerate(objects))
    inputs.push_back({std::to_string(number) + ".o", object});
  inputs.push_back(target.isForeign() ? NamedBytes{"runtime.c", embeddedRuntimeSource()}
                                      : NamedBytes{"runtime.a", embeddedRuntime()});
  if (target.isForeign())
    flags.append({"-O2", "-fno-tree-vectorize", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE"});
  return runProgram(*compiler, inputs, flags, "link the library");
}

// libgomp is named by its soname, because -lgomp can find LLVM's libomp instead.
Expected<std::string> linkShared(ArrayRef<std::string> objects, StringRef soname,
                                 const CpuTarget &target) {
  return runLinker(objects, target,
                   {"-shared", "-Wl,-z,defs", "-Xlinker", "-soname", "-Xlinker", soname,
                    "-l:libgomp.so.1", "-lm"});
}

Expected<std::string> linkStatic(ArrayRef<std::string> objects, const CpuTarget &target) {
  Expected<std::string> merged = runLinker(objects, target, {"-r", "-nostdlib"});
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
