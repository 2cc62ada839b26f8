#include "tools/python/native/Tensor.h"
#include "runtime/dtypes.h"
#include <bit>
#include <optional>
#include <string_view>

namespace opsmith::python {

bool isTensor(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) || isTorchTensor(object) ||
         nb::hasattr(object, "__dlpack__");
}

nb::object toArray(nb::handle sequence, const char *dtype, Subject subject) {
  try {
    return dtype ? frameworks("to_values")(sequence, dtype) : frameworks("to_indices")(sequence);
  } catch (const nb::python_error &error) {
    subject.refuse(error.matches(PyExc_IndexError) ? OPSMITH_ERROR_INDEX : OPSMITH_ERROR_VALUE,
                   std::string("cannot become an array: ") + nb::str(error.value()).c_str());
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

Tensor::Tensor(nb::handle given, bool isWritten, Subject subject) : object(nb::borrow(given)) {
  if (const NumPyArray *array = NumPyArray::of(object); array && viewArray(*array, isWritten))
    return;
  if (PyObject_CheckBuffer(object.ptr())) {
    refuseMask(object, subject);
    viewBuffer(isWritten, subject);
  } else if (isTorchTensor(object)) {
    fromTorch = true;
    tensor = viewTorchTensor(object, subject, owner);
    keepSizes(1);
  } else if (nb::hasattr(object, "__dlpack__")) {
    viewProducer(isWritten, subject);
  } else {
    subject.refuse(OPSMITH_ERROR_TYPE,
                   "must be a NumPy array or a PyTorch tensor, got " + typeName(object));
  }
}

bool Tensor::keepSizes(int64_t perElement) {
  static_assert(std::is_same_v<Py_ssize_t, int64_t> && std::endian::native == std::endian::little);
  if (2 * int64_t{tensor.ndim} > std::ssize(fewSizes))
    manySizes.resize(2 * static_cast<size_t>(tensor.ndim));
  int64_t *shape = manySizes.empty() ? fewSizes : manySizes.data(), *strides = shape + tensor.ndim;
  int shift = std::countr_zero(static_cast<uint64_t>(perElement));
  bool isWhole = true;
  for (int i = 0; i < tensor.ndim; ++i) {
    shape[i] = tensor.shape[i];
    int64_t stride = tensor.strides ? tensor.strides[i] : 0;
    strides[i] = stride >> shift;
    isWhole &= strides[i] * perElement == stride || shape[i] <= 1;
  }
  tensor.shape = shape;
  tensor.strides = tensor.strides ? strides : nullptr;
  return isWhole;
}

/// It spares the buffer's format string. Whatever is unusual is left to the buffer.
bool Tensor::viewArray(const NumPyArray &array, bool isWritten) {
  int dtype = array.findDType();
  if (dtype < 0 || (isWritten && !array.isQuietlyWriteable()))
    return false;
  tensor = {array.data,
            {kDLCPU, 0},
            array.rank,
            dtype_info[dtype].dlpack,
            const_cast<int64_t *>(array.shape),
            const_cast<int64_t *>(array.strides),
            0};
  return keepSizes(tensor.dtype.bits / 8);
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

void Tensor::viewBuffer(bool isWritten, Subject subject) {
  buffer = std::make_unique<Buffer>();
  if (PyObject_GetBuffer(object.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0)
    return viewWithoutBuffer(isWritten, subject);
  if (isWritten && buffer->readonly)
    subject.refuse(OPSMITH_ERROR_VALUE, "is written, but is read-only");
  std::string_view format = buffer->format ? buffer->format : "B";
  if (format.starts_with('>') || format.starts_with('!'))
    subject.refuse(OPSMITH_ERROR_TYPE, "is not in this machine's byte order");
  format.remove_prefix(std::min(format.find_first_not_of("@=<^"), format.size()));
  std::optional<uint8_t> code = codeOf(format);
  if (!code)
    subject.refuse(OPSMITH_ERROR_TYPE,
                   "has an unsupported dtype, with buffer format '" + std::string(format) + "'");

  tensor = {buffer->buf,
            {kDLCPU, 0},
            buffer->ndim,
            {*code, static_cast<uint8_t>(8 * buffer->itemsize), 1},
            buffer->shape,
            buffer->strides,
            0};
  if (keepSizes(buffer->itemsize))
    return;
  int dim = 0;
  while (buffer->strides[dim] % buffer->itemsize == 0 || buffer->shape[dim] <= 1)
    ++dim;
  subject.refuse(OPSMITH_ERROR_VALUE, "has a stride of " + std::to_string(buffer->strides[dim]) +
                                          " bytes, which is not a whole number of elements");
}

/// The object has just refused to give a buffer. Arrays of CuPy and JAX do so on a GPU, and no
/// buffer has a format for bfloat16.
void Tensor::viewWithoutBuffer(bool isWritten, Subject subject) {
  nb::python_error error;
  if (nb::object bits = frameworks("bfloat16_as_bits")(object); !bits.is_none()) {
    object = bits;
    viewBuffer(isWritten, subject);
    tensor.dtype = dtype_info[DTYPE_BF16].dlpack;
  } else if (nb::hasattr(object, "__dlpack__")) {
    viewProducer(isWritten, subject);
  } else {
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(error.value()).c_str());
  }
}

void *Tensor::findDataOfTwin(nb::handle given, bool isWritten) const {
  const NumPyArray *own = NumPyArray::of(object), *other = NumPyArray::of(given);
  bool isTwin = own && other && !buffer && other->dtype == own->dtype &&
                other->rank == tensor.ndim && (!isWritten || other->isQuietlyWriteable());
  for (int i = 0; isTwin && i < tensor.ndim; ++i)
    isTwin =
        other->shape[i] == tensor.shape[i] &&
        (other->shape[i] == 1 || other->strides[i] == tensor.strides[i] * (tensor.dtype.bits / 8));
  return isTwin ? other->data : nullptr;
}

/// DLPack 1.0's capsule, which dlpack.h lacks before that.
struct VersionedTensor {
  static constexpr uint64_t isReadOnly = 1, isCopy = 2;
  uint32_t major, minor;
  void *manager, *deleter;
  uint64_t flags;
  DLTensor tensor;
};

/// The capsule is only borrowed from, so it releases the tensor itself.
void Tensor::viewProducer(bool isWritten, Subject subject) {
  try {
    owner = frameworks("export")(object, isWritten);
  } catch (const nb::python_error &error) {
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(error.value()).c_str());
  }
  auto open = [&](const char *name) {
    return PyCapsule_IsValid(owner.ptr(), name) ? PyCapsule_GetPointer(owner.ptr(), name) : nullptr;
  };
  const auto *plain = static_cast<const DLManagedTensor *>(open("dltensor"));
  const auto *versioned = static_cast<const VersionedTensor *>(open("dltensor_versioned"));
  if (!plain && (!versioned || versioned->major != 1))
    subject.refuse(OPSMITH_ERROR_TYPE, "cannot be used: its __dlpack__ gave no DLPack tensor");
  if (!plain && isWritten &&
      versioned->flags & (VersionedTensor::isReadOnly | VersionedTensor::isCopy))
    subject.refuse(OPSMITH_ERROR_VALUE, "is written, but is read-only");
  tensor = plain ? plain->dl_tensor : versioned->tensor;
}

} // namespace opsmith::python
