// NumPy arrays, PyTorch tensors and other DLPack producers as DLPack tensors, without copies.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H

#include "tools/python/native/Errors.h"
#include <vector>

namespace opsmith::python {

/// A function of `opsmith._frameworks`.
inline nb::object frameworks(const char *function) {
  return nb::module_::import_("opsmith._frameworks").attr(function);
}

/// Whether it is a `torch.Tensor`. PyTorch is never imported for this.
bool isTorchTensor(nb::handle object);

/// Whether `Tensor` knows how to view it.
bool isTensor(nb::handle object);

/// Nested lists as a NumPy array. Without a dtype they are indices.
nb::object toArray(nb::handle sequence, const char *dtype, Subject subject);

/// Of a sequence or a PyTorch tensor, and else -1.
int64_t lengthOfSequence(nb::handle object);

inline bool isCuda(DLDevice device) {
  return device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
}

/// Keeps an object's memory in place for as long as it lives.
class Tensor {
public:
  Tensor(nb::handle object, bool isWritten, Subject subject);
  Tensor(const Tensor &) = delete;
  Tensor &operator=(const Tensor &) = delete;

  const DLTensor &get() const { return tensor; }
  bool isTorch() const { return fromTorch; }
  /// The data of a NumPy array that has the same dtype, shape and strides, and else null. This is
  /// several times as fast as viewing it. The caller keeps the array alive.
  void *findDataOfTwin(nb::handle object, bool isWritten) const;

private:
  void viewBuffer(nb::handle object, bool isWritten, Subject subject);
  void viewTorch(nb::handle object, Subject subject);
  void viewProducer(nb::handle object, Subject subject);
  void viewCapsule();

  struct Buffer : Py_buffer {
    Buffer() : Py_buffer() {}
    ~Buffer() { PyBuffer_Release(this); }
  };

  DLTensor tensor = {};
  Buffer buffer;
  int64_t fewStrides[6];
  std::vector<int64_t> manyStrides;
  nb::object capsule;
  bool fromTorch = false, fromNumPy = false;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_TENSOR_H
