// Loads a program's ops into this process, and compiles each when the runtime first asks for it.
#ifndef OPSMITH_COMPILER_JIT_ENGINE_H
#define OPSMITH_COMPILER_JIT_ENGINE_H

#include "compiler/driver/Program.h"
#include "compiler/jit/Cache.h"
#include "runtime/generated.h"
#include "llvm/ADT/StringMap.h"
#include <atomic>
#include <deque>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace opsmith {

/// Sets the message. Returns the usual status, unless the cause is a lack of memory.
OpsmithStatus describeFailure(llvm::Error error, OpsmithStatus usual, std::string &message);

class Engine : LazyCompiler {
public:
  Engine();
  ~Engine();

  /// Add the sources here, and then call `start` once.
  Program &getProgram() { return program; }
  llvm::Error start(llvm::StringRef cpu, bool optimizes);

  const OpsmithLibrary *getLibrary() const { return library; }
  /// Why nothing is cached, or empty.
  const std::string &getWarning() const { return warning; }
  int64_t getKernelCount() const { return kernelCount; }

private:
  llvm::Expected<GeneratedFunction> functionFor(const OpsmithOp &op, const int32_t *dtypes,
                                                llvm::ArrayRef<int64_t> values, int32_t level);
  void listSpecialized(const OpTable &table, const int32_t *dtypes, llvm::ArrayRef<int64_t> values,
                       int32_t level, GeneratedFunction function);
  llvm::Expected<void *> load(llvm::ArrayRef<llvm::StringRef> objects, llvm::StringRef symbol);

  Program program;
  PipelineOptions options;
  Cache cache;
  std::string warning;
  std::unique_ptr<llvm::orc::LLJIT> orc;
  const OpsmithLibrary *library = nullptr;
  std::mutex mutex;
  llvm::StringMap<GeneratedFunction> compiled;
  std::deque<Specialized> specialized; ///< The ops' tables point to these.
  std::atomic<int64_t> kernelCount = 0;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_ENGINE_H
