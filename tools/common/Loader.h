// Opens a compiled library, for the command and for the Python package.
#ifndef OPSMITH_TOOLS_COMMON_LOADER_H
#define OPSMITH_TOOLS_COMMON_LOADER_H

#include "opsmith/abi.h"
#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <sys/stat.h>

namespace opsmith {

struct LoadedLibrary {
  std::string problem; ///< If it is empty, the rest is set.
  const OpsmithLibrary *library = nullptr;
  std::shared_ptr<void> handle = nullptr;
};

/// `dlopen` dies on a file that was copied only in part. The section headers come last.
inline bool isCutShort(const std::string &path) {
  Elf64_Ehdr header;
  std::ifstream file(path, std::ios::binary);
  return file.read(reinterpret_cast<char *>(&header), sizeof header) &&
         memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) >
             static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
}

/// Another spelling of the path, which no other file has. `dlopen` returns a loaded library whose
/// path is the same text, even if a rebuild has put another file there. Each bit of the file's
/// inode number becomes a `/` or a `./`, and a loaded file keeps its number from being used again.
inline std::string spellUniquely(std::string path, ino_t inode) {
  size_t name = path.rfind('/') + 1;
  for (; inode; inode >>= 1)
    path.insert(name, inode & 1 ? "./" : "/");
  return path;
}

/// Tells one build of a library from another. The first page holds its layout and its build ID.
inline std::string summarize(const std::string &path, off_t size) {
  std::string page(4096, '\0');
  std::ifstream(path, std::ios::binary).read(page.data(), std::ssize(page));
  return page + std::to_string(size);
}

/// `path` must have a slash, or the loader would search for it. Only one thread may be in here.
inline LoadedLibrary loadLibrary(const std::string &path) {
  struct Loaded {
    std::weak_ptr<void> handle;
    std::string contents;
  };
  static std::map<std::pair<dev_t, ino_t>, Loaded> known;
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0)
    return {"cannot load " + path + ": " + strerror(errno)};
  if (isCutShort(path))
    return {"cannot load " + path + ": the file is cut short"};
  Loaded &earlier = known[{file.st_dev, file.st_ino}];
  std::string contents = summarize(path, file.st_size);
  std::shared_ptr<void> handle = earlier.handle.lock();
  if (handle && earlier.contents != contents)
    return {"cannot load " + path +
            ": the file was overwritten while it is loaded, which damages its code; restart the "
            "process, and replace a library by renaming a new file over it"};
  if (!handle) {
    std::shared_ptr<void> namesake(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                   [](void *found) { return found && dlclose(found); });
    void *opened =
        dlopen((namesake ? spellUniquely(path, file.st_ino) : path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!opened)
      return {std::string("cannot load ") + dlerror()};
    handle.reset(opened, dlclose);
    earlier = {handle, contents};
  }
  void *getter = dlsym(handle.get(), "opsmith_library");
  if (!getter)
    return {"'" + path + "' was not made by opsmith"};
  const OpsmithLibrary *library = reinterpret_cast<const OpsmithLibrary *(*)()>(getter)();
  if (library->abi_version > OPSMITH_ABI_VERSION)
    return {"'" + path + "' was made by a newer opsmith"};
  return {"", library, handle};
}

} // namespace opsmith

#endif // OPSMITH_TOOLS_COMMON_LOADER_H
