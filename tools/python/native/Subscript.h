// What Python writes between brackets, as the ABI's subscript.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H

#include "tools/python/native/Tensor.h"
#include <forward_list>

namespace opsmith::python {

class Subscript {
public:
  Subscript(nb::handle object, Subject subject);

  OpsmithValue get() const { return opsmith_subscript(parts.data(), std::ssize(parts)); }

private:
  OpsmithSubscriptPart convert(nb::handle part, Subject subject);

  std::vector<OpsmithSubscriptPart> parts;
  std::forward_list<Tensor> arrays;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_SUBSCRIPT_H
