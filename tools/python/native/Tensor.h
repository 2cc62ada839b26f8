// NumPy arrays, PyTorch tensors and other DLPack producers as DLPack tensors, without copies.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H

#include "tools/python/native/Frameworks.h"
#include <memory>
#include <vector>

namespace opsmith::python {

/// Whether `Tensor` knows how to view it.
bool isTensor(nb::handle object);

/// Nested lists as a NumPy array. Without a dtype they are indices.
nb::object toArray(nb::handle sequence, const char *dtype, Subject subject);

/// Of a sequence or a PyTorch tensor, and else -1.
int64_t lengthOfSequence(nb::handle object);

/// Keeps an object's memory in place for as long as it lives. It has its own copy of the shape and
/// the strides, which another thread could change once the GIL is released.
class Tensor {
public:
  Tensor(nb::handle object, bool isWritten, Subject subject);
  Tensor(const Tensor &) = delete;
  Tensor &operator=(const Tensor &) = delete;

  const DLTensor &get() const { return tensor; }
  nb::handle getObject() const { return object; }
  bool isTorch() const { return fromTorch; }
  /// The data of a NumPy array that has the same dtype, shape and strides, and else null. This is
  /// faster than viewing it. The caller keeps the array alive.
  void *findDataOfTwin(nb::handle other, bool isWritten) const;

private:
  bool viewArray(const NumPyArray &array, bool isWritten);
  void viewBuffer(bool isWritten, Subject subject);
  void viewWithoutBuffer(bool isWritten, Subject subject);
  void viewProducer(bool isWritten, Subject subject);
  /// Makes `tensor` point to copies of its sizes. Returns false unless its strides, which count
  /// units of `1 / perElement`, are whole numbers of elements.
  bool keepSizes(int64_t perElement);

  struct Buffer : Py_buffer {
    Buffer() : Py_buffer() {}
    ~Buffer() { PyBuffer_Release(this); }
  };

  nb::object object, owner;
  std::unique_ptr<Buffer> buffer;
  DLTensor tensor;
  int64_t fewSizes[12];
  std::vector<int64_t> manySizes;
  bool fromTorch = false;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
