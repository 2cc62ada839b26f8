// Object code on disk, which processes share.
//
// An entry is a file that is named by the hash of all that its code depends on, and starts with a
// hash of its name and its code. It appears by a rename, so no reader sees part of one. One that
// does not match its hash is treated as missing.
#ifndef OPSMITH_COMPILER_JIT_CACHE_H
#define OPSMITH_COMPILER_JIT_CACHE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace opsmith {

class Cache {
public:
  /// Follows the environment. After an error, the cache keeps nothing.
  llvm::Error open();

  /// The code for those inputs and this very compiler: from the disk, or else from `compile`.
  llvm::Expected<std::string> get(llvm::ArrayRef<llvm::StringRef> inputs,
                                  llvm::function_ref<llvm::Expected<std::string>()> compile) const;
  /// Stores the bytes as they are, in a file whose name ends in `name`. Returns its path, or
  /// nothing if it cannot be kept.
  std::string keepFile(llvm::StringRef name, llvm::StringRef bytes) const;

private:
  void prune() const;

  std::string folder;
  uint64_t mostBytes = uint64_t{256} << 20;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_CACHE_H
