#include "tools/python/native/Inspection.h"
#include "tools/python/native/Call.h"
#include "tools/python/native/Op.h"

namespace opsmith::python {
namespace {

/// A copy of an op, whose `call` goes to the inspector.
struct StandIn : OpsmithOp {
  const OpsmithOp *original;
  decltype(&opsmith_jit_explain) inspector;
  char **text;
};

} // namespace

nb::object inspectCall(nb::handle op, decltype(&opsmith_jit_explain) inspector,
                       const nb::tuple &arguments, const nb::dict &keywords) {
  char *text = nullptr;
  StandIn standIn{unwrap(op), &unwrap(op), inspector, &text};
  standIn.call = [](const OpsmithOp *self, const OpsmithValue *values, int32_t count,
                    const OpsmithValue *results, int32_t resultCount, OpsmithContext *context) {
    const auto &own = *static_cast<const StandIn *>(self);
    return own.inspector(own.original, values, count, results, resultCount, context, own.text);
  };
  std::vector<PyObject *> all;
  for (nb::handle argument : arguments)
    all.push_back(argument.ptr());
  for (auto [name, value] : keywords)
    all.push_back(value.ptr());
  Callable callable(&standIn);
  call(op, callable, std::span(all).first(arguments.size()), nb::tuple(keywords.keys()),
       /*defersToTorch=*/false);
  return takeText(text);
}

nb::object takeText(char *text) {
  std::unique_ptr<char, decltype(&free)> owner(text, free);
  if (!text)
    throw std::bad_alloc();
  return decode(text);
}

} // namespace opsmith::python
