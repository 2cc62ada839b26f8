// Arguments and results on the command line, most of which are spelled as MLIR attributes.
#ifndef OPSMITH_TOOLS_OPSMITH_LITERALS_H
#define OPSMITH_TOOLS_OPSMITH_LITERALS_H

#include "compiler/jit/Array.h"
#include <list>

namespace opsmith {

/// A value that owns what it points to, and so cannot be moved.
class Literal {
public:
  Literal() = default;
  Literal(const Literal &) = delete;
  Literal &operator=(const Literal &) = delete;

  struct Reading {
    mlir::MLIRContext &context;
    uint64_t seed; ///< For the next random tensor.
  };

  /// Takes `3`, `-0.5`, `true`, `[3, 3]`, a tensor, a list of tensors in brackets, or a subscript
  /// such as `1:-1, ..., None`. A tensor is `dense<[1, 2]> : tensor<2xi32>`, `x.npy` or `f32[2,
  /// 3]`.
  llvm::Error parse(llvm::StringRef text, OpsmithParameterKind kind, Reading &reading);
  /// Becomes a row-major tensor, or a list of them.
  llvm::Error allocate(const OpsmithShape &shape);
  llvm::Error allocateList(llvm::ArrayRef<OpsmithShape> shapes);

  OpsmithValue getValue() const { return value; }
  /// Visits a tensor, or each item of a list. The visitor may point the tensor at other memory.
  llvm::Error forEachTensor(
      llvm::function_ref<llvm::Error(DLTensor &, llvm::MutableArrayRef<char> bytes)> visit);
  /// Prints a tensor or a list of them.
  void print(llvm::raw_ostream &stream, mlir::MLIRContext &context) const;
  /// Saves a tensor in that file, or the items of a list in `name.0.npy`, `name.1.npy` and so on.
  llvm::Error save(llvm::StringRef path) const;

private:
  llvm::Error parsePlain(llvm::StringRef text, Reading &reading);
  llvm::Error parseList(llvm::StringRef text, Reading &reading);
  llvm::Error parseIndex(llvm::StringRef text, Reading &reading);
  llvm::Error become(llvm::Expected<Array> made);
  llvm::Error parseFloat(llvm::StringRef text, long double number);
  llvm::Error assign(llvm::StringRef text, mlir::DenseElementsAttr elements);
  void listItems();

  OpsmithValue value = opsmith_default();
  std::optional<Array> array;
  llvm::SmallVector<int64_t> integers;
  std::list<Literal> items; ///< Of a list of tensors, or the arrays of a subscript.
  std::vector<DLTensor> itemTensors;
  std::vector<OpsmithSubscriptPart> parts;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_LITERALS_H
