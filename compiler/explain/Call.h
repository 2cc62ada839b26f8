// A call that is to be explained or timed.
#ifndef OPSMITH_COMPILER_EXPLAIN_CALL_H
#define OPSMITH_COMPILER_EXPLAIN_CALL_H

#include "compiler/jit/CallError.h"
#include "llvm/ADT/ArrayRef.h"

namespace opsmith::explaining {

struct CallSite {
  const OpsmithOp *op;
  llvm::ArrayRef<OpsmithValue> arguments, results;
  OpsmithContext context = opsmith_context();

  /// Calls the op, or a copy of it that has other code.
  llvm::Error run(const OpsmithOp *standIn = nullptr) {
    OpsmithStatus status = opsmith_call(standIn ? standIn : op, arguments.data(),
                                        static_cast<int32_t>(arguments.size()), results.data(),
                                        static_cast<int32_t>(results.size()), &context);
    return status ? llvm::make_error<CallError>(status, context.message) : llvm::Error::success();
  }
};

/// A tensor, or the items of a list. Any other value has none.
inline llvm::ArrayRef<DLTensor> tensorsIn(const OpsmithValue &value) {
  if (value.kind == OPSMITH_VALUE_TENSOR_LIST)
    return {value.as.tensor_list.items, static_cast<size_t>(value.as.tensor_list.count)};
  return {value.as.tensor, static_cast<size_t>(value.kind == OPSMITH_VALUE_TENSOR)};
}

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_CALL_H
