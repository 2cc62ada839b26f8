// Opens a compiled library, for the command and for the Python package.
#ifndef OPSMITH_TOOLS_COMMON_LOADER_H
#define OPSMITH_TOOLS_COMMON_LOADER_H

#include "opsmith/abi.h"
#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <memory>
#include <string>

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

/// `path` must have a slash, or the loader would search for it.
inline LoadedLibrary loadLibrary(const std::string &path) {
  if (isCutShort(path))
    return {"cannot load " + path + ": the file is cut short"};
  void *opened = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!opened)
    return {std::string("cannot load ") + dlerror()};
  std::shared_ptr<void> handle(opened, dlclose);
  void *getter = dlsym(opened, "opsmith_library");
  if (!getter)
    return {"'" + path + "' was not made by opsmith"};
  const OpsmithLibrary *library = reinterpret_cast<const OpsmithLibrary *(*)()>(getter)();
  if (library->abi_version > OPSMITH_ABI_VERSION)
    return {"'" + path + "' was made by a newer opsmith"};
  return {"", library, handle};
}

} // namespace opsmith

#endif // OPSMITH_TOOLS_COMMON_LOADER_H
