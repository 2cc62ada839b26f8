// Arguments and results on the command line, spelled as MLIR attributes.
#ifndef OPSMITH_TOOLS_OPSMITH_LITERALS_H
#define OPSMITH_TOOLS_OPSMITH_LITERALS_H

#include "dialects/ir/DTypes.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace opsmith {

/// A value that owns what it points to, and so cannot be moved.
class Literal {
public:
  Literal() = default;
  Literal(const Literal &) = delete;
  Literal &operator=(const Literal &) = delete;

  /// Takes `3`, `-0.5`, `true`, `[3, 3]` or `dense<[1, 2]> : tensor<2xi32>`.
  llvm::Error parse(llvm::StringRef text, mlir::MLIRContext &context);
  /// Becomes a row-major tensor.
  llvm::Error allocate(DLDataType dtype, llvm::ArrayRef<int64_t> dims);

  OpsmithValue getValue() const { return value; }
  /// A tensor's elements.
  llvm::MutableArrayRef<char> getBytes() { return bytes->getBuffer(); }
  void printTensor(llvm::raw_ostream &stream, mlir::MLIRContext &context) const;

private:
  llvm::Error assign(mlir::DenseElementsAttr elements);

  OpsmithValue value = opsmith_default();
  DLTensor tensor = {};
  llvm::SmallVector<int64_t> integers; ///< A tensor's shape, or a list's items.
  std::unique_ptr<llvm::WritableMemoryBuffer> bytes;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_LITERALS_H
