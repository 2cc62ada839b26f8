// Python's numbers as the ABI's values.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_NUMBERS_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_NUMBERS_H

#include "tools/python/native/Errors.h"
#include <memory_resource>
#include <vector>

namespace opsmith::python {

OpsmithValue toScalar(nb::handle object, Subject subject);
OpsmithValue toIndex(nb::handle object, Subject subject);
/// An index, or a sequence of at most `most` of them, whose items go to `storage`.
OpsmithValue toIndices(nb::handle object, Subject subject, int64_t most,
                       std::pmr::vector<int64_t> &storage);

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_NUMBERS_H
