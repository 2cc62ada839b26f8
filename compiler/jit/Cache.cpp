#include "compiler/jit/Cache.h"
#include "codegen/common/Programs.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include <link.h>
#include <unistd.h>

using namespace llvm;

// The linker's name for the header of the program or the library that holds this code.
extern "C" const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier)

namespace opsmith {

/// The notes of the loaded compiler, which hold its build ID. Its file may have been replaced.
static std::string compilerIdentity() {
  const char *image = reinterpret_cast<const char *>(&__ehdr_start);
  std::string notes = LLVM_VERSION_STRING;
  for (const ElfW(Phdr) &segment :
       ArrayRef(reinterpret_cast<const ElfW(Phdr) *>(image + __ehdr_start.e_phoff),
                __ehdr_start.e_phnum))
    if (segment.p_type == PT_NOTE)
      notes.append(image + segment.p_offset, segment.p_filesz);
  return notes;
}

static std::string hashOf(ArrayRef<StringRef> parts) {
  BLAKE3 hash;
  for (StringRef part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return toHex(hash.final(), /*LowerCase=*/true);
}

/// Whoever can write to the folder can make this process run their code.
static Error checkFolder(const Twine &folder) {
  sys::fs::file_status status;
  for (std::error_code error : {sys::fs::create_directories(folder, true, sys::fs::owner_all),
                                sys::fs::status(folder, status),
                                sys::fs::access(folder + "/.", sys::fs::AccessMode::Write)})
    if (error)
      return errorCodeToError(error);
  if (status.getUser() != geteuid() ||
      status.permissions() & (sys::fs::group_write | sys::fs::others_write))
    return createStringError("another user can write to it");
  return Error::success();
}

Error Cache::open() {
  if (std::string size = sys::Process::GetEnv("OPSMITH_CACHE_MB").value_or(""); !size.empty()) {
    uint32_t megabytes = 0;
    if (StringRef(size).getAsInteger(10, megabytes))
      return createStringError("nothing is cached, since OPSMITH_CACHE_MB is '" + size +
                               "' and not a number of megabytes");
    mostBytes = uint64_t{megabytes} << 20;
  }
  SmallString<128> path(sys::Process::GetEnv("OPSMITH_CACHE_DIR").value_or(""));
  if (path.empty() && sys::path::cache_directory(path))
    sys::path::append(path, "opsmith");
  if (!mostBytes)
    return Error::success();
  Error error = path.empty() ? createStringError("the user has no home")
                             : errorCodeToError(sys::fs::make_absolute(path));
  if (!error)
    error = checkFolder(path);
  if (error)
    return createStringError("cannot cache compiled ops in '" + path +
                             "': " + toString(std::move(error)) +
                             ". Set OPSMITH_CACHE_DIR to another folder, or OPSMITH_CACHE_MB to 0");
  folder = path.str();
  return Error::success();
}

Expected<std::string> Cache::get(ArrayRef<StringRef> inputs,
                                 function_ref<Expected<std::string>()> compile) const {
  if (folder.empty())
    return compile();
  // LLVM prunes only the files that have this prefix, which a killed writer's temporary has too.
  std::string key = hashOf({compilerIdentity(), hashOf(inputs)});
  std::string path = folder + "/llvmcache-" + key;
  if (auto entry = MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true)) {
    StringRef bytes = (*entry)->getBuffer(), code = bytes.substr(key.size());
    if (bytes.starts_with(hashOf({key, code})))
      return code.str();
  }
  Expected<std::string> code = compile();
  if (!code)
    return code;
  // The call does not need the entry, so a full disk is no reason to fail it.
  consumeError(writeFile(path, hashOf({key, *code}) + *code, /*mode=*/0600));
  prune();
  return code;
}

std::string Cache::keepFile(StringRef name, StringRef bytes) const {
  if (folder.empty())
    return "";
  prune();
  std::string path = folder + "/llvmcache-" + hashOf(bytes).substr(0, 16) + "-" + name.str();
  // A profile of a running process refers to the file that it has mapped, so that is not replaced.
  auto known = MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  bool isThere = known && (*known)->getBuffer() == bytes;
  return isThere || !errorToBool(writeFile(path, bytes, /*mode=*/0700)) ? path : "";
}

void Cache::prune() const {
  CachePruningPolicy policy;
  policy.Interval = policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = mostBytes;
  pruneCache(folder, policy);
}

} // namespace opsmith
