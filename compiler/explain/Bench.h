// Times a call, and what this machine needs at least for the call's bytes and for its arithmetic.
#ifndef OPSMITH_COMPILER_EXPLAIN_BENCH_H
#define OPSMITH_COMPILER_EXPLAIN_BENCH_H

#include "compiler/explain/Call.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/JSON.h"

namespace opsmith::explaining {

struct Measurement {
  std::string call, target; ///< The op with its tensors' shapes, and the instruction set.
  int64_t threads = 1;      ///< The most that the call may use.
  double size = 0;          ///< Its place in a sweep over sizes.
  double seconds = 0, medianSeconds = 0;
  double bytesRead = 0, bytesWritten = 0, flops = 0, integerOperations = 0;
  bool callsRoutine = false;
  /// The time of plain loops that move as many bytes, and that of as many multiply-adds.
  double memorySeconds = 0, arithmeticSeconds = 0;

  double getLimit() const { return std::max(memorySeconds, arithmeticSeconds); }
};

/// The op must be a JIT's. The call's `inout` tensors end as they began.
llvm::Expected<Measurement> measure(CallSite call);

std::string describe(const Measurement &measurement);
/// A row for each size. `sizeName` heads the first column.
std::string tabulate(llvm::ArrayRef<Measurement> sweep, llvm::StringRef sizeName);

llvm::json::Value toJSON(const Measurement &measurement);
bool fromJSON(const llvm::json::Value &value, Measurement &measurement, llvm::json::Path path);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_BENCH_H
