// Compiles one kernel on several cores, as several objects.
#ifndef OPSMITH_COMPILER_JIT_SHARDS_H
#define OPSMITH_COMPILER_JIT_SHARDS_H

#include "compiler/driver/Program.h"

namespace opsmith {

/// Returns the objects in one string. The symbols that join them start with `prefix`. Any threads
/// that it starts have ended by then.
llvm::Expected<std::string> compileInShards(Program &program, mlir::ModuleOp module,
                                            PipelineOptions options, llvm::StringRef prefix);
llvm::SmallVector<llvm::StringRef> objectsIn(llvm::StringRef shards);

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_SHARDS_H
