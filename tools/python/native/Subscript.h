// What Python writes between brackets, as the ABI's subscript.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H

#include "tools/python/native/Tensor.h"
#include <forward_list>
#include <memory_resource>

namespace opsmith::python {

class Subscript {
public:
  Subscript(nb::handle object, Subject subject, std::pmr::memory_resource *pool);

  bool hasArrays() const { return !arrays.empty(); }
  OpsmithValue get() const { return opsmith_subscript(parts.data(), std::ssize(parts)); }

private:
  OpsmithSubscriptPart convert(nb::handle part, Subject subject);

  std::pmr::vector<OpsmithSubscriptPart> parts;
  std::forward_list<Tensor> arrays;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H
