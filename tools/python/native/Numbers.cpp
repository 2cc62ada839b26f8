#include "tools/python/native/Numbers.h"
#include "tools/python/native/Tensor.h"
#include <cmath>
#include <complex>

namespace opsmith::python {

/// The object as a Python `int`, or an invalid object if it is not one.
static nb::object asInteger(nb::handle object, Subject subject) {
  refuseMask(object, subject);
  nb::object integer =
      nb::steal(PyIndex_Check(object.ptr()) ? PyNumber_Index(object.ptr()) : nullptr);
  if (!integer.is_valid())
    PyErr_Clear();
  return integer;
}

/// An integer beyond 64 bits becomes a float, which suits a float dtype and fits no integer one.
static OpsmithValue fromInteger(nb::handle integer, Subject subject) {
  int overflow = 0;
  int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (!overflow)
    return opsmith_int(small);
  uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (!PyErr_Occurred())
    return opsmith_uint(large);
  PyErr_Clear();
  double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred()) {
    PyErr_Clear();
    subject.refuse(OPSMITH_ERROR_VALUE, "is an integer too large for any dtype");
  }
  return opsmith_float(rounded == -0x1p63 ? std::nextafter(rounded, -HUGE_VAL) : rounded);
}

/// Leaves a Python error set if the object is no number.
static std::complex<double> asComplex(nb::handle object) {
  if (!nb::hasattr(object, "__complex__"))
    return PyFloat_AsDouble(object.ptr());
  nb::object number = nb::steal(PyObject_CallMethod(object.ptr(), "__complex__", nullptr));
  if (!number.is_valid())
    return 0;
  return {PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())};
}

OpsmithValue toScalar(nb::handle object, Subject subject) {
  if (PyFloat_Check(object.ptr()))
    return opsmith_float(PyFloat_AsDouble(object.ptr()));
  if (nb::object integer = asInteger(object, subject); integer.is_valid())
    return fromInteger(integer, subject);
  if (isTorchTensor(object))
    refuseGradient(object, subject);
  std::complex<double> number = asComplex(object);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    subject.refuse(OPSMITH_ERROR_TYPE, "must be a number, got " + typeName(object));
  }
  bool isReal = number.imag() == 0 && !std::signbit(number.imag());
  // A Decimal, a Fraction or a long double may have digits that a double loses, or overflow it.
  if (isReal && std::abs(number.real()) >= 0x1p53) {
    if (nb::object exact = nb::steal(PyNumber_Long(object.ptr())); exact.is_valid())
      return fromInteger(exact, subject);
    PyErr_Clear();
  }
  return isReal ? opsmith_float(number.real()) : opsmith_complex(number.real(), number.imag());
}

OpsmithValue toIndex(nb::handle object, Subject subject) {
  nb::object integer = asInteger(object, subject);
  if (!integer.is_valid())
    subject.refuse(OPSMITH_ERROR_TYPE, "takes integers, got " + typeName(object));
  int overflow = 0;
  int64_t index = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow)
    subject.refuse(OPSMITH_ERROR_OVERFLOW, "overflows a 64-bit index");
  return opsmith_int(index);
}

OpsmithValue toIndices(nb::handle object, Subject subject, int64_t most,
                       std::pmr::vector<int64_t> &storage) {
  int64_t length = lengthOfSequence(object);
  if (length < 0)
    return toIndex(object, subject);
  if (length > most)
    subject.refuse(OPSMITH_ERROR_VALUE, "has too many items: " + std::to_string(length));
  for (nb::handle item : object)
    storage.push_back(toIndex(item, subject).as.int64);
  return opsmith_ints(storage.data(), static_cast<int64_t>(storage.size()));
}

} // namespace opsmith::python
