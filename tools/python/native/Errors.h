// Raising the package's exceptions.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_ERRORS_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_ERRORS_H

#include "opsmith/abi.h"
#include <nanobind/nanobind.h>
#include <string>

namespace opsmith::python {

namespace nb = nanobind;

/// Text from a library, which an author may have saved in any encoding.
inline nb::object decode(const char *text) {
  return nb::steal(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(strlen(text)), "replace"));
}

/// Raises the subclass of `opsmith.Error` for that status.
[[noreturn]] inline void fail(OpsmithStatus status, const std::string &message) {
  nb::object error = nb::module_::import_("opsmith._errors")
                         .attr("for_status")(static_cast<int>(status), decode(message.c_str()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

/// An argument of a call, for messages.
struct Subject {
  const OpsmithOp *op;
  const char *name;
  int64_t item = -1; ///< Of a list or a subscript.

  Subject operator[](size_t number) const { return {op, name, static_cast<int64_t>(number)}; }

  [[noreturn]] void refuse(OpsmithStatus status, const std::string &problem) const {
    fail(status, std::string(op->name) + ": '" + name +
                     (item < 0 ? "" : "[" + std::to_string(item) + "]") + "' " + problem);
  }
};

inline bool hasHeapType(nb::handle object) {
  return PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE);
}

/// The name that Python's own errors give the object's type: `str`, `numpy.ndarray` or `Tensor`.
inline std::string typeName(nb::handle object) {
  std::string name = nb::str(object.type().attr("__name__")).c_str();
  if (hasHeapType(object))
    return name;
  std::string module = nb::str(object.type().attr("__module__")).c_str();
  return module == "builtins" ? name : module + "." + name;
}

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_ERRORS_H
