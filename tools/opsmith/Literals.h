// Arguments and results on the command line, spelled as MLIR attributes.
#ifndef OPSMITH_TOOLS_OPSMITH_LITERALS_H
#define OPSMITH_TOOLS_OPSMITH_LITERALS_H

#include "dialects/support/DTypes.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include <list>

namespace opsmith {

/// A value that owns what it points to, and so cannot be moved.
class Literal {
public:
  Literal() = default;
  Literal(const Literal &) = delete;
  Literal &operator=(const Literal &) = delete;

  /// Takes `3`, `-0.5`, `true`, `[3, 3]`, `dense<[1, 2]> : tensor<2xi32>`, a list of those tensors
  /// in brackets, or a subscript such as `1:-1, ..., None`.
  llvm::Error parse(llvm::StringRef text, OpsmithParameterKind kind, mlir::MLIRContext &context);
  /// Becomes a row-major tensor, or a list of them.
  llvm::Error allocate(const OpsmithShape &shape);
  llvm::Error allocateList(llvm::ArrayRef<OpsmithShape> shapes);

  OpsmithValue getValue() const { return value; }
  /// Visits a tensor, or each item of a list. The visitor may point the tensor at other memory.
  llvm::Error forEachTensor(
      llvm::function_ref<llvm::Error(DLTensor &, llvm::MutableArrayRef<char> bytes)> visit);
  /// Prints a tensor or a list of them.
  void print(llvm::raw_ostream &stream, mlir::MLIRContext &context) const;

private:
  llvm::Error parsePlain(llvm::StringRef text, mlir::MLIRContext &context);
  llvm::Error parseList(llvm::StringRef text, mlir::MLIRContext &context);
  llvm::Error parseIndex(llvm::StringRef text, mlir::MLIRContext &context);
  llvm::Error allocate(DLDataType dtype, llvm::ArrayRef<int64_t> dims);
  llvm::Error parseFloat(llvm::StringRef text, long double number);
  llvm::Error assign(llvm::StringRef text, mlir::DenseElementsAttr elements);
  void listItems();

  OpsmithValue value = opsmith_default();
  DLTensor tensor = {};
  llvm::SmallVector<int64_t> integers; ///< A tensor's shape, or a list's items.
  std::unique_ptr<llvm::WritableMemoryBuffer> bytes;
  std::list<Literal> items; ///< Of a list of tensors, or the arrays of a subscript.
  std::vector<DLTensor> itemTensors;
  std::vector<OpsmithSubscriptPart> parts;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_LITERALS_H
