// Hands a call from Python to the JIT's `explain` or `bench`, in place of running it.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_INSPECTION_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_INSPECTION_H

#include "opsmith/jit.h"
#include "tools/python/native/Errors.h"

namespace opsmith::python {

/// Converts the arguments and allocates the results as a call does. Returns the inspector's text.
nb::object inspectCall(nb::handle op, decltype(&opsmith_jit_explain) inspector,
                       const nb::tuple &arguments, const nb::dict &keywords);

/// Frees a text that the JIT has returned, and returns it as a `str`.
nb::object takeText(char *text);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_INSPECTION_H
