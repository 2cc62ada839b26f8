// `opsmith.Op`. It is a type of its own, and not one of nanobind's, so that it can take
// vectorcalls.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_OP_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_OP_H

#include "tools/python/native/Errors.h"
#include <memory>

namespace opsmith::python {

void defineOpType(nb::module_ &module);
/// An op with no code yet. Its maker must give it the attributes `__name__` and `_compile`.
nb::object defer();
/// `owner` keeps the op's code in memory.
nb::object wrap(const OpsmithOp *op, const std::shared_ptr<void> &owner);
/// The object must be an op.
const OpsmithOp &unwrap(nb::handle op);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_OP_H
