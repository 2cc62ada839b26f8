// One call of an op from Python.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H

#include "tools/python/native/Errors.h"
#include <span>
#include <vector>

namespace opsmith::python {

/// An op, and what its calls share.
struct Callable {
  explicit Callable(const OpsmithOp *op);

  const OpsmithOp *op;
  size_t positionalCount;
  /// Those of its parameters, and then `out`, `dtype` and `device`, or null where it has none.
  std::vector<nb::object> keywords;
  /// A hash of the dtypes and ranks of each kind of call that has run, and so will not compile.
  std::vector<uint64_t> warm;
};

/// Whether it takes `device=`, having results but no tensor to take their device from.
bool choosesDevice(const OpsmithOp *op);

/// Takes its arguments as a vectorcall does. Returns the op's result, a tuple if it has several, or
/// None.
nb::object call(Callable &callable, std::span<PyObject *const> positional, nb::handle keywords);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
