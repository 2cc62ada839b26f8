#ifndef OPSMITH_COMPILER_JIT_CALLERROR_H
#define OPSMITH_COMPILER_JIT_CALLERROR_H

#include "opsmith/abi.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// The runtime's refusal of a call.
class CallError : public llvm::ErrorInfo<CallError, llvm::StringError> {
public:
  static inline char ID;
  CallError(OpsmithStatus status, const llvm::Twine &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()), status(status) {}

  OpsmithStatus status;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_CALLERROR_H
