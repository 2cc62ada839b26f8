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
/// The same for a failed compile, whose message goes to the runtime.
OpsmithStatus describeFailure(llvm::Error error, char *message, size_t capacity);

struct EngineOptions {
  llvm::StringRef cpu = "native";
  bool optimizes = true;
  /// As `-g`. OPSMITH_DEBUG=1 in the environment sets it too.
  bool debugs = false;
};

inline const OpTable &tableOf(const OpsmithOp &op) {
  return *static_cast<const OpTable *>(op.implementation);
}

class Engine : LazyCompiler {
public:
  Engine();
  ~Engine();

  /// Add the sources here, and then call `start` once.
  Program &getProgram() { return program; }
  llvm::Error start(const EngineOptions &wanted);

  const OpsmithLibrary *getLibrary() const { return library; }
  /// Why nothing is cached, or empty.
  const std::string &getWarning() const { return warning; }
  int64_t getKernelCount() const { return kernelCount; }

  // The rest is for `explain`, which compiles kernels of its own.

  /// It is an error if the op is from a compiled library.
  static llvm::Expected<Engine &> ofOp(const OpsmithOp *op);

  /// A function that the runtime asks for: an op's kernel, or without dtypes its `solve`.
  struct Kernel {
    DefOp def;
    Instance instance;
    llvm::SmallVector<int64_t, 4> values; ///< Those that it is specialized for.
    PipelineOptions options;
    std::string symbol;
  };
  llvm::Expected<Kernel> findKernel(const OpsmithOp &op, const int32_t *dtypes,
                                    const int64_t *values, int32_t level) const;
  /// One compile runs at a time.
  std::unique_lock<std::mutex> lockCompiler() { return std::unique_lock(mutex); }
  /// Returns the symbol's address, which keeps the object loaded. No other object sees its symbols.
  llvm::Expected<std::shared_ptr<void>> loadAside(llvm::StringRef object, llvm::StringRef symbol);

private:
  llvm::Expected<GeneratedFunction> functionFor(const OpsmithOp &op, const int32_t *dtypes,
                                                const int64_t *values, int32_t level);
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
  std::vector<std::shared_ptr<void>> debugLibraries;
  std::atomic<int64_t> kernelCount = 0, asideCount = 0;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_ENGINE_H
