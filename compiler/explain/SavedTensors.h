// Puts back what a call overwrites, so that it can be repeated on the same data.
#ifndef OPSMITH_COMPILER_EXPLAIN_SAVEDTENSORS_H
#define OPSMITH_COMPILER_EXPLAIN_SAVEDTENSORS_H

#include "compiler/explain/Call.h"
#include "llvm/Support/MemoryBuffer.h"

namespace opsmith::explaining {

class SavedTensors {
public:
  /// Saves the call's `inout` tensors, and each result that shares memory with an argument. The
  /// runtime must have accepted the call's tensors.
  llvm::Error save(const CallSite &call);
  bool empty() const { return copies.empty(); }
  void restore() const;

private:
  std::vector<std::pair<const DLTensor *, std::unique_ptr<llvm::WritableMemoryBuffer>>> copies;
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_SAVEDTENSORS_H
