// One call of an op, with arguments from the command line.
#ifndef OPSMITH_TOOLS_OPSMITH_INVOCATION_H
#define OPSMITH_TOOLS_OPSMITH_INVOCATION_H

#include "compiler/explain/Call.h"
#include "tools/opsmith/Gpu.h"
#include "tools/opsmith/Literals.h"

namespace opsmith {

/// Splits `name=value`. The name is empty if the word has none.
std::pair<llvm::StringRef, llvm::StringRef> splitName(llvm::StringRef word);

class Invocation {
public:
  explicit Invocation(const OpsmithOp &op)
      : op(op), parameters(op.parameters, op.parameter_count), arguments(op.parameter_count),
        results(op.result_count) {}

  /// Reads the arguments, and allocates the results. With `onGpu`, it copies all of them there.
  llvm::Error prepare(llvm::ArrayRef<std::string> words, bool onGpu);
  explaining::CallSite getCall() const;
  /// Makes the call, and brings the tensors back from a GPU.
  llvm::Error run();

  /// The `inout` tensors and then the results, each with its name.
  llvm::SmallVector<std::pair<llvm::StringRef, const Literal *>> getOutputs() const;
  mlir::MLIRContext &getContext() { return context; }

private:
  llvm::Error addArgument(llvm::StringRef word);
  llvm::Error allocateResults();
  llvm::Error upload();
  llvm::Error fail(const llvm::Twine &message) const {
    return llvm::createStringError(op.name + (": " + message));
  }

  const OpsmithOp &op;
  llvm::ArrayRef<const OpsmithParameter *> parameters;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::vector<Literal> arguments, results;
  llvm::SmallVector<OpsmithValue> values; ///< Of the arguments, and then of the results.
  const DLDataType *dtype = nullptr;
  size_t nextPosition = 0;
  std::optional<Gpu> gpu;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_INVOCATION_H
