#include "codegen/library/Link.h"
#include "codegen/library/Embedded.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace opsmith {

Error writeFile(const Twine &path, StringRef contents) {
  return writeToOutput(path.str(), [&](raw_ostream &stream) {
    stream << contents;
    return Error::success();
  });
}

static Expected<std::string> readFile(const Twine &path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

static Expected<std::string> runLinker(ArrayRef<std::string> objects, ArrayRef<StringRef> flags) {
  ErrorOr<std::string> compiler = sys::findProgramByName("cc");
  if (!compiler)
    return createStringError("linking needs a C compiler, and there is no 'cc' on the PATH");
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("opsmith", folder))
    return createStringError("cannot create a temporary folder: " + error.message());
  scope_exit cleanUp([&] { (void)sys::fs::remove_directories(folder); });

  std::string output = (folder + "/linked").str(), log = (folder + "/log").str();
  std::vector<std::string> inputs;
  for (auto [number, object] : enumerate(objects))
    if (Error error =
            writeFile(inputs.emplace_back((folder + "/" + Twine(number) + ".o").str()), object))
      return error;
  if (Error error =
          writeFile(inputs.emplace_back((folder + "/runtime.a").str()), embeddedRuntime()))
    return error;

  std::vector<StringRef> command{*compiler, "-o", output};
  append_range(command, inputs);
  append_range(command, flags);
  std::string problem;
  if (sys::ExecuteAndWait(*compiler, command, std::nullopt, {std::nullopt, log, log}, 0, 0,
                          &problem))
    return createStringError("'" + *compiler + "' could not link the library: " + problem +
                             expectedToOptional(readFile(log)).value_or(""));
  return readFile(output);
}

// libgomp is named by its soname, because -lgomp can find LLVM's libomp instead.
Expected<std::string> linkShared(ArrayRef<std::string> objects, StringRef soname) {
  return runLinker(objects, {"-shared", "-Wl,-z,defs", "-Xlinker", "-soname", "-Xlinker", soname,
                             "-l:libgomp.so.1", "-lm"});
}

Expected<std::string> linkStatic(ArrayRef<std::string> objects) {
  Expected<std::string> merged = runLinker(objects, {"-r", "-nostdlib"});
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
