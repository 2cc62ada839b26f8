// NumPy and PyTorch, through their C functions. Neither is imported until it is needed.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_FRAMEWORKS_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_FRAMEWORKS_H

#include "tools/python/native/Errors.h"

namespace opsmith::python {

/// A Python string that is never freed, for a name that is looked up on every call.
inline nb::handle interned(const char *name) { return PyUnicode_InternFromString(name); }

/// A function of `opsmith._frameworks`, for what is rare or has failed.
inline nb::object frameworks(const char *function) {
  return nb::module_::import_("opsmith._frameworks").attr(function);
}

/// The fields of an array and of a dtype that are in the ABI of NumPy 1 and 2 alike.
struct NumPyDType {
  PyObject head;
  PyObject *scalarType;
  char kind, letter, byteOrder, flags;
  int number;
};

struct NumPyArray {
  PyObject head;
  void *data;
  int rank;
  const Py_ssize_t *shape, *strides;
  PyObject *base;
  const NumPyDType *dtype;
  unsigned flags;

  /// Null unless the object is an `ndarray` itself, and no subclass.
  static const NumPyArray *of(nb::handle object);
  /// A number from runtime/dtypes.h, or -1 if it has none or another byte order.
  int findDType() const;
  bool isQuietlyWriteable() const {
    constexpr unsigned isWriteable = 0x400, warnsOnWrite = 1U << 31;
    return (flags & (isWriteable | warnsOnWrite)) == isWriteable;
  }
};

/// Whether the object is one like `np.float32(1.5)`. An op takes such a scalar as a number and not
/// as a tensor, although NumPy 2.6 gives it `__dlpack__`.
bool isNumPyScalar(nb::handle object);

/// A NumPy masked array hands over its data without its mask.
void refuseMask(nb::handle object, Subject subject);

bool isTorchTensor(nb::handle object);
/// Whether autograd is recording what is done with the tensor, or it is of a class that may have no
/// data, as a tracer's are.
bool isWatchedByTorch(nb::handle tensor);
/// Whether a tracer or autocast may be running. PyTorch must have been imported.
bool isTorchInAMode();
/// For a tensor that is passed as a number, or as indices. Those get no gradient.
void refuseGradient(nb::handle tensor, Subject subject);
/// The shape and the strides are borrowed from the tensor, or from `owner` if that is set.
DLTensor viewTorchTensor(nb::handle object, Subject subject, nb::object &owner);
/// Lets autograd notice that a tensor it saved has changed.
void noteTorchWrite(nb::handle tensor);
bool hasTorchStartedCuda();
/// PyTorch's current stream on that GPU. It must have started CUDA.
void *currentStream(int32_t device);

/// What a `dtype=` argument names. `dtype` is -1 if Opsmith has no such dtype.
struct NamedDType {
  int dtype;
  bool isTorch;
};
NamedDType findDType(const OpsmithOp *op, nb::handle object);

/// A new tensor of PyTorch's on that device, or an array of NumPy's if the device is None.
nb::object allocate(const OpsmithOp *op, const OpsmithShape &shape, nb::handle torchDevice);
nb::object torchDeviceFor(DLDevice device);

inline bool isCuda(DLDevice device) {
  return device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
}

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_FRAMEWORKS_H
