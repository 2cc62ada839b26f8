// Measures how fast this machine streams memory and multiplies, with ops that do nothing else.
#ifndef OPSMITH_COMPILER_EXPLAIN_MACHINELIMITS_H
#define OPSMITH_COMPILER_EXPLAIN_MACHINELIMITS_H

#include "compiler/explain/Trace.h"
#include "compiler/jit/Engine.h"

namespace opsmith::explaining {

/// Bytes that are only read, only written, and read and then written in place.
struct Streams {
  double read = 0, written = 0, updated = 0;
};

class MachineLimits {
public:
  /// `threads` is as in `OpsmithContext`.
  explicit MachineLimits(int32_t threads) : threads(threads) {}
  llvm::Error start(llvm::StringRef cpu);

  /// Streams as many bytes, so they come from the same level of the cache as the call's would.
  llvm::Expected<double> timeStreams(Streams streams);
  /// The time of that many flops, if all were independent multiply-adds on every thread.
  llvm::Expected<double> timeArithmetic(const Operations &operations);

private:
  llvm::Error call(const char *name, llvm::ArrayRef<OpsmithValue> arguments,
                   llvm::ArrayRef<OpsmithValue> results);

  int32_t threads;
  Engine engine;
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_MACHINELIMITS_H
