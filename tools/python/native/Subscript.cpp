#include "tools/python/native/Subscript.h"

namespace opsmith::python {

Subscript::Subscript(nb::handle object, Subject subject, std::pmr::memory_resource *pool)
    : parts(pool) {
  if (!PyTuple_Check(object.ptr())) {
    parts.push_back(convert(object, subject));
    return;
  }
  parts.reserve(nb::len(object));
  for (nb::handle part : nb::borrow<nb::tuple>(object))
    parts.push_back(convert(part, subject[parts.size()]));
}

/// An integer beyond 64 bits is as far out of range as the nearest that fits.
static int64_t clampedInteger(nb::handle object, Subject subject) {
  Py_ssize_t integer = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (integer == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    subject.refuse(OPSMITH_ERROR_TYPE, "takes integers in a slice, got " + typeName(object));
  }
  return std::max<int64_t>(integer, OPSMITH_SLICE_NONE + 1);
}

OpsmithSubscriptPart Subscript::convert(nb::handle part, Subject subject) {
  if (PyLong_CheckExact(part.ptr()))
    return opsmith_part_integer(clampedInteger(part, subject));
  if (PySlice_Check(part.ptr())) {
    static const nb::handle start = interned("start"), stop = interned("stop"),
                            step = interned("step");
    auto bound = [&](nb::handle name, int64_t open) {
      nb::object value = nb::getattr(part, name);
      return value.is_none() ? open : clampedInteger(value, subject);
    };
    return opsmith_part_slice(bound(start, OPSMITH_SLICE_NONE), bound(stop, OPSMITH_SLICE_NONE),
                              bound(step, 1));
  }
  if (part.ptr() == Py_Ellipsis)
    return opsmith_part_ellipsis();
  if (part.is_none())
    return opsmith_part_new_axis();
  bool isArray = PyBool_Check(part.ptr()) || PyList_Check(part.ptr()) ||
                 PyTuple_Check(part.ptr()) || PyRange_Check(part.ptr());
  if (!isArray && PyIndex_Check(part.ptr()) && !isTensor(part))
    return opsmith_part_integer(clampedInteger(part, subject));
  if (!isArray && !isTensor(part))
    subject.refuse(OPSMITH_ERROR_INDEX,
                   "must be an integer, a slice, '...', None or an array, got " + typeName(part));

  const DLTensor &array =
      arrays
          .emplace_front(isArray ? toArray(part, nullptr, subject) : nb::borrow(part),
                         /*isWritten=*/false, subject)
          .get();
  bool isInteger = array.ndim == 0 && !isCuda(array.device) && array.dtype.code <= kDLUInt &&
                   PyIndex_Check(part.ptr());
  return isInteger ? opsmith_part_integer(clampedInteger(part, subject))
                   : opsmith_part_array(&array);
}

} // namespace opsmith::python
