// One call of an op from Python.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H

#include "tools/python/native/Errors.h"

namespace opsmith::python {

/// Whether it takes `device=`, having results but no tensor to take their device from.
bool choosesDevice(const OpsmithOp *op);

/// Returns the op's result, a tuple if it has several, or None.
nb::object call(const OpsmithOp *op, const nb::args &positional, const nb::kwargs &keywords);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_CALL_H
