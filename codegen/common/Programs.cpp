#include "codegen/common/Programs.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include <sys/resource.h>

using namespace llvm;

namespace opsmith {

static std::error_code writeAndClose(int descriptor, StringRef contents) {
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

// LLVM's `writeToOutput` keeps a file whose write failed, and takes over a host's signal handlers.
Error writeFile(const Twine &path, StringRef contents, unsigned mode) {
  int descriptor = 0;
  SmallString<128> partial;
  bool isDevice = false;
  (void)sys::fs::is_other(path, isDevice);
  // Writing past the limit would raise SIGXFSZ, which ends a host that only wants to use the JIT.
  if (rlimit limit;
      !isDevice && !getrlimit(RLIMIT_FSIZE, &limit) && contents.size() > limit.rlim_cur)
    return createFileError(path, std::make_error_code(std::errc::file_too_large));
  std::error_code error = isDevice ? sys::fs::openFileForWrite(path, descriptor)
                                   : sys::fs::createUniqueFile(path + ".%%%%%%.tmp", descriptor,
                                                               partial, sys::fs::OF_None, mode);
  if (error)
    return createFileError(path, error);
  error = writeAndClose(descriptor, contents);
  if (!isDevice && !error)
    error = sys::fs::rename(partial, path);
  if (!isDevice && error)
    (void)sys::fs::remove(partial);
  return error ? createFileError(path, error) : Error::success();
}

Expected<std::string> readFile(const Twine &path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createStringError("cannot read '" + path + "': " + buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

Expected<std::string> runOnFiles(ArrayRef<NamedBytes> inputs, FileTool tool) {
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("opsmith", folder))
    return createStringError("cannot create a temporary folder in TMPDIR or /tmp: " +
                             error.message());
  scope_exit cleanUp([&] { (void)sys::fs::remove_directories(folder); });

  std::vector<std::string> paths;
  for (const NamedBytes &input : inputs)
    if (Error error = writeFile(paths.emplace_back((folder + "/" + input.name).str()), input.bytes))
      return error;
  std::string output = (folder + "/output").str();
  if (Error error = tool(paths, output))
    return error;
  return readFile(output);
}

Expected<std::string> runProgram(StringRef program, ArrayRef<NamedBytes> inputs,
                                 ArrayRef<StringRef> flags, const Twine &purpose) {
  return runOnFiles(inputs, [&](ArrayRef<std::string> paths, const std::string &output) -> Error {
    std::string log = output + ".log", problem;
    std::vector<StringRef> command{program, "-o", output};
    append_range(command, paths);
    append_range(command, flags);
    if (sys::ExecuteAndWait(program, command, std::nullopt, {std::nullopt, log, log}, 0, 0,
                            &problem))
      return createStringError("'" + program + "' could not " + purpose + ": " + problem +
                               expectedToOptional(readFile(log)).value_or(""));
    return Error::success();
  });
}

} // namespace opsmith
