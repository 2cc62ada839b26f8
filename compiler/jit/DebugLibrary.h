// Loads a JIT's kernel as a shared library, for `-g`.
//
// gdb, perf and other tools find the symbols and the lines of a file that a process has mapped, and
// each would need a protocol of its own to find those of code in anonymous memory.
#ifndef OPSMITH_COMPILER_JIT_DEBUGLIBRARY_H
#define OPSMITH_COMPILER_JIT_DEBUGLIBRARY_H

#include "codegen/cpu/Target.h"
#include "compiler/jit/Cache.h"

namespace opsmith {

struct RuntimeFunction {
  llvm::StringRef name;
  void *address;
};

/// Returns the address of the symbol, which keeps the library loaded. The file stays in the cache,
/// if that is in use, so that a profile can be read after the process has ended.
llvm::Expected<std::shared_ptr<void>> loadAsLibrary(llvm::ArrayRef<llvm::StringRef> objects,
                                                    llvm::StringRef symbol,
                                                    llvm::ArrayRef<RuntimeFunction> runtime,
                                                    const CpuTarget &target, const Cache &cache);

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_DEBUGLIBRARY_H
