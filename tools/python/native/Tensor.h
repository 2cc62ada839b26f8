// NumPy arrays and PyTorch tensors as DLPack tensors, without copies.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H

#include "tools/python/native/Errors.h"

namespace opsmith::python {

/// Whether it is a `torch.Tensor`. PyTorch is never imported for this.
bool isTorchTensor(nb::handle object);

/// Keeps an object's memory in place for as long as it lives.
class Tensor {
public:
  Tensor(nb::handle object, bool isWritten, Subject subject);
  Tensor(const Tensor &) = delete;
  Tensor &operator=(const Tensor &) = delete;

  const DLTensor &get() const { return tensor; }
  bool isTorch() const { return capsule.is_valid(); }

private:
  void viewBuffer(nb::handle object, bool isWritten, Subject subject);
  void viewTorch(nb::handle object, Subject subject);

  struct Buffer : Py_buffer {
    Buffer() : Py_buffer() {}
    ~Buffer() { PyBuffer_Release(this); }
  };

  DLTensor tensor = {};
  Buffer buffer;
  int64_t strides[OPSMITH_MAX_RANK];
  nb::object capsule;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
