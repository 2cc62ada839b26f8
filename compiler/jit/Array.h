// A tensor that owns its memory, for the calls that Opsmith's own tools make.
#ifndef OPSMITH_COMPILER_JIT_ARRAY_H
#define OPSMITH_COMPILER_JIT_ARRAY_H

#include "dialects/support/DTypes.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace opsmith {

class Array {
public:
  /// Its memory is not initialized. `strides` counts elements, and is empty for row-major order.
  static llvm::Expected<Array> create(DType dtype, llvm::ArrayRef<int64_t> shape,
                                      llvm::ArrayRef<int64_t> strides = {});

  /// It stays valid if the array is moved. A caller may point it at a copy of the memory.
  DLTensor &getTensor() const { return *tensor; }
  OpsmithValue getValue() const { return opsmith_tensor(tensor.get()); }
  DType getDType() const { return dtype_number(tensor->dtype); }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  /// All that its strides span.
  llvm::MutableArrayRef<char> getMemory() const { return memory->getBuffer(); }
  /// Its elements in row-major order.
  std::string getElements() const;

private:
  std::vector<int64_t> shape, strides;
  std::unique_ptr<llvm::WritableMemoryBuffer> memory;
  std::unique_ptr<DLTensor> tensor;
};

/// Visits the bytes of a CPU tensor's elements in row-major order, a dense run at a time.
void forEachDenseRun(const DLTensor &tensor, llvm::function_ref<void(char *, size_t)> visit);

} // namespace opsmith

#endif // OPSMITH_COMPILER_JIT_ARRAY_H
