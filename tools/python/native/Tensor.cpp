#include "tools/python/native/Tensor.h"
#include <bit>
#include <optional>
#include <string_view>

namespace opsmith::python {

static nb::handle loadedTorch() { return PyDict_GetItemString(PyImport_GetModuleDict(), "torch"); }

bool isTorchTensor(nb::handle object) {
  nb::handle torch = PyObject_CheckBuffer(object.ptr()) ? nb::handle() : loadedTorch();
  return torch.is_valid() && !torch.is_none() && nb::isinstance(object, torch.attr("Tensor"));
}

bool isTensor(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) || isTorchTensor(object) ||
         nb::hasattr(object, "__dlpack__");
}

nb::object toArray(nb::handle sequence, const char *dtype, Subject subject) {
  try {
    return dtype ? frameworks("to_values")(sequence, dtype) : frameworks("to_indices")(sequence);
  } catch (const nb::python_error &error) {
    subject.refuse(error.matches(PyExc_IndexError) ? OPSMITH_ERROR_INDEX : OPSMITH_ERROR_VALUE,
                   std::string("is not an array: ") + nb::str(error.value()).c_str());
  }
}

int64_t lengthOfSequence(nb::handle object) {
  bool isNumber = PyLong_Check(object.ptr());
  int64_t length = !isNumber && (PySequence_Check(object.ptr()) || isTorchTensor(object))
                       ? PyObject_Size(object.ptr())
                       : -1;
  if (length < 0)
    PyErr_Clear();
  return length;
}

Tensor::Tensor(nb::handle object, bool isWritten, Subject subject) {
  if (PyObject_CheckBuffer(object.ptr()))
    viewBuffer(object, isWritten, subject);
  else if (isTorchTensor(object))
    viewTorch(object, subject);
  else if (nb::hasattr(object, "__dlpack__"))
    viewProducer(object, subject);
  else
    subject.refuse(OPSMITH_ERROR_TYPE,
                   "must be a NumPy array or a PyTorch tensor, got " + typeName(object));
}

/// DLPack's type code for a format of the `struct` module.
static std::optional<uint8_t> codeOf(std::string_view format) {
  auto isOneOf = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  if (isOneOf("efd"))
    return kDLFloat;
  if (isOneOf("bhilqn"))
    return kDLInt;
  if (isOneOf("BHILQN"))
    return kDLUInt;
  if (format == "Zf" || format == "Zd")
    return kDLComplex;
  return format == "?" ? std::optional<uint8_t>(OPSMITH_DL_BOOL) : std::nullopt;
}

void Tensor::viewBuffer(nb::handle object, bool isWritten, Subject subject) {
  static_assert(std::is_same_v<Py_ssize_t, int64_t> && std::endian::native == std::endian::little);
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_RECORDS_RO) != 0)
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(nb::python_error().value()).c_str());
  if (isWritten && buffer.readonly)
    subject.refuse(OPSMITH_ERROR_VALUE, "is written, but is read-only");
  std::string_view format = buffer.format ? buffer.format : "B";
  if (format.starts_with('>') || format.starts_with('!'))
    subject.refuse(OPSMITH_ERROR_TYPE, "is not in this machine's byte order");
  format.remove_prefix(std::min(format.find_first_not_of("@=<^"), format.size()));
  std::optional<uint8_t> code = codeOf(format);
  if (!code)
    subject.refuse(OPSMITH_ERROR_TYPE,
                   "has an unsupported dtype, with buffer format '" + std::string(format) + "'");

  if (buffer.ndim > std::ssize(fewStrides))
    manyStrides.resize(buffer.ndim);
  int64_t *strides = manyStrides.empty() ? fewStrides : manyStrides.data();
  for (int i = 0; buffer.strides && i < buffer.ndim; ++i) {
    strides[i] = buffer.strides[i] >> std::countr_zero(static_cast<size_t>(buffer.itemsize));
    if (strides[i] * buffer.itemsize != buffer.strides[i] && buffer.shape[i] > 1)
      subject.refuse(OPSMITH_ERROR_VALUE, "has a stride of " + std::to_string(buffer.strides[i]) +
                                              " bytes, which is not a whole number of elements");
  }
  tensor = {buffer.buf,
            {kDLCPU, 0},
            buffer.ndim,
            {*code, static_cast<uint8_t>(8 * buffer.itemsize), 1},
            buffer.shape,
            buffer.strides ? strides : nullptr,
            0};
  fromNumPy = buffer.obj && std::string_view(Py_TYPE(buffer.obj)->tp_name) == "numpy.ndarray";
}

/// The fields of an array, which are in the ABI of NumPy 1 and 2 alike.
struct NumPyArray {
  static constexpr unsigned isWriteable = 0x400, warnsOnWrite = 1U << 31;
  PyObject head;
  void *data;
  int rank;
  const Py_ssize_t *shape, *strides;
  PyObject *base, *dtype;
  unsigned flags;
};

void *Tensor::findDataOfTwin(nb::handle object, bool isWritten) const {
  if (!fromNumPy || Py_TYPE(object.ptr()) != Py_TYPE(buffer.obj))
    return nullptr;
  const auto *own = reinterpret_cast<const NumPyArray *>(buffer.obj),
             *other = reinterpret_cast<const NumPyArray *>(object.ptr());
  bool isTwin =
      other->dtype == own->dtype && other->rank == buffer.ndim &&
      (!isWritten || (other->flags & (NumPyArray::isWriteable | NumPyArray::warnsOnWrite)) ==
                         NumPyArray::isWriteable);
  for (int i = 0; isTwin && i < buffer.ndim; ++i)
    isTwin = other->shape[i] == buffer.shape[i] &&
             (other->shape[i] == 1 || other->strides[i] == buffer.strides[i]);
  return isTwin ? other->data : nullptr;
}

void Tensor::viewTorch(nb::handle object, Subject subject) {
  nb::handle torch = loadedTorch();
  if (nb::cast<bool>(object.attr("requires_grad")) &&
      nb::cast<bool>(torch.attr("is_grad_enabled")()))
    subject.refuse(OPSMITH_ERROR_VALUE,
                   "requires a gradient, which this call would not record; detach() it first");
  // DLPack would hand over the stored values, and drop these lazy operations.
  if (nb::cast<bool>(object.attr("is_conj")()) || nb::cast<bool>(object.attr("is_neg")()))
    subject.refuse(OPSMITH_ERROR_VALUE,
                   "is a lazy conjugate or negation; call resolve_conj() or resolve_neg() first");
  try {
    capsule = torch.attr("_C").attr("_to_dlpack")(object);
  } catch (const nb::python_error &error) {
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(error.value()).c_str());
  }
  viewCapsule();
  fromTorch = true;
  // A view of a fake tensor, or of freed storage, points just past NULL.
  if (reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset ==
      nb::cast<uint64_t>(object.attr("storage_offset")()) * (tensor.dtype.bits / 8))
    tensor.data = nullptr;
}

void Tensor::viewProducer(nb::handle object, Subject subject) {
  try {
    capsule = frameworks("export")(object);
  } catch (const nb::python_error &error) {
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(error.value()).c_str());
  }
  if (!PyCapsule_IsValid(capsule.ptr(), "dltensor"))
    subject.refuse(OPSMITH_ERROR_TYPE, "cannot be used: its __dlpack__ gave no DLPack tensor");
  viewCapsule();
}

/// The capsule is only borrowed from, so it releases the tensor itself.
void Tensor::viewCapsule() {
  tensor =
      static_cast<DLManagedTensor *>(nb::cast<nb::capsule>(capsule).data("dltensor"))->dl_tensor;
}

} // namespace opsmith::python
