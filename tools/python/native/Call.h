// One call of an op from Python.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H

#include "tools/python/native/Errors.h"
#include <optional>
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
  /// Whether a result may take an input's memory format. That is found out when it first matters.
  std::optional<bool> followsFormats;
};

/// Whether it takes `device=`, having results but no tensor to take their device from.
bool choosesDevice(const OpsmithOp *op);

/// Takes its arguments as a vectorcall does. Returns the op's result, a tuple if it has several, or
/// None. `self` is the op as Python has it.
///
/// With `defersToTorch`, it returns null instead, having done nothing, if PyTorch may have to
/// record, trace or autocast the call.
nb::object call(nb::handle self, Callable &callable, std::span<PyObject *const> positional,
                nb::handle keywords, bool defersToTorch);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
