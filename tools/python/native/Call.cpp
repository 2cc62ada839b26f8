#include "tools/python/native/Call.h"
#include "runtime/generated.h"
#include "tools/python/native/Numbers.h"
#include "tools/python/native/Tensor.h"
#include <algorithm>
#include <forward_list>
#include <optional>
#include <span>

namespace opsmith::python {
namespace {

class Call {
public:
  explicit Call(const OpsmithOp *op)
      : op(op), parameters(op->parameters, op->parameter_count),
        results(op->results, op->result_count) {}

  void match(const nb::args &positional, const nb::kwargs &keywords);
  nb::object run();

private:
  void convertArguments();
  void chooseDType();
  nb::object chooseTorchDevice() const;
  nb::object allocateResults();
  void convertResults(nb::handle outputs);
  OpsmithValue addTensor(nb::handle object, const OpsmithParameter *about, bool isWritten);
  void check(OpsmithStatus status) const;
  [[noreturn]] void refuse(const std::string &problem) const {
    fail(OPSMITH_ERROR_TYPE, std::string(op->name) + ": " + problem);
  }

  const OpsmithOp *op;
  std::span<const OpsmithParameter *const> parameters, results;
  PyObject *given[MAX_PARAMETERS] = {};
  nb::handle out = Py_None, dtypeObject = Py_None, deviceObject = Py_None;
  std::optional<DLDataType> dtype;
  // The first tensor decides these.
  std::optional<bool> usesTorch;
  std::optional<DLDevice> device;
  OpsmithValue values[MAX_PARAMETERS]; // the arguments, and then the results
  std::forward_list<Tensor> tensors;
  std::forward_list<std::vector<int64_t>> lists;
  std::vector<nb::handle> writtenTorchTensors;
  OpsmithContext context = opsmith_context();
};

} // namespace

bool choosesDevice(const OpsmithOp *op) {
  return op->result_count &&
         std::none_of(op->parameters, op->parameters + op->parameter_count,
                      [](auto *each) { return each->kind == OPSMITH_PARAMETER_TENSOR; });
}

nb::object call(const OpsmithOp *op, const nb::args &positional, const nb::kwargs &keywords) {
  Call call(op);
  call.match(positional, keywords);
  return call.run();
}

void Call::match(const nb::args &positional, const nb::kwargs &keywords) {
  if (positional.size() > parameters.size())
    refuse("takes at most " + std::to_string(parameters.size()) + " positional argument(s), got " +
           std::to_string(positional.size()));
  for (size_t i = 0; i < positional.size(); ++i)
    given[i] = positional[i].ptr();
  for (auto [key, value] : keywords) {
    auto is = [&](const char *name) {
      return PyUnicode_CompareWithASCIIString(key.ptr(), name) == 0;
    };
    auto found = std::find_if(parameters.begin(), parameters.end(),
                              [&](const OpsmithParameter *each) { return is(each->name); });
    if (found != parameters.end()) {
      if (std::exchange(given[found - parameters.begin()], value.ptr()))
        refuse("'" + std::string((*found)->name) + "' is given twice");
    } else if (is("out") && !results.empty()) {
      out = value;
    } else if (is("dtype") && op->flags & OPSMITH_OP_FREE_DTYPE) {
      dtypeObject = value;
    } else if (is("device") && choosesDevice(op)) {
      deviceObject = value;
    } else {
      refuse(std::string("there is no parameter ") + nb::repr(key).c_str());
    }
  }
}

nb::object Call::run() {
  convertArguments();
  if (!dtypeObject.is_none())
    chooseDType();
  if (!deviceObject.is_none() && !out.is_none())
    refuse("'out' decides the device, so 'device' cannot be given too");
  nb::object outputs = nb::borrow(out);
  if (!results.empty()) {
    if (out.is_none())
      outputs = allocateResults();
    convertResults(outputs);
  }
  if (device && isCuda(*device))
    context.stream = reinterpret_cast<void *>(
        nb::cast<uintptr_t>(frameworks("current_stream")(device->device_id)));
  OpsmithStatus status;
  {
    nb::gil_scoped_release unlocked;
    status = opsmith_call(op, values, op->parameter_count, values + parameters.size(),
                          op->result_count, &context);
  }
  check(status);
  for (nb::handle tensor : writtenTorchTensors)
    frameworks("note_write")(tensor);
  return outputs;
}

void Call::convertArguments() {
  for (size_t i = 0; i < parameters.size(); ++i) {
    const OpsmithParameter *about = parameters[i];
    Subject subject{op, about->name};
    if (!given[i] || (given[i] == Py_None && about->default_text))
      values[i] = opsmith_default();
    else if (about->kind == OPSMITH_PARAMETER_TENSOR)
      values[i] = addTensor(given[i], about, about->flags & OPSMITH_PARAMETER_MUTATED);
    else if (about->kind == OPSMITH_PARAMETER_INDEX)
      values[i] = toIndex(given[i], subject);
    else if (about->kind == OPSMITH_PARAMETER_INDICES)
      values[i] = toIndices(given[i], subject, lists.emplace_front());
    else
      values[i] = toScalar(given[i], subject);
  }
}

void Call::chooseDType() {
  nb::object described = frameworks("describe_dtype")(dtypeObject);
  auto name = nb::cast<nb::str>(described[0]);
  for (const DTypeInfo &known : dtype_info)
    if (strcmp(known.name, name.c_str()) == 0)
      dtype = known.dlpack;
  if (!dtype)
    refuse(
        std::string("'dtype' must be one of Opsmith's dtypes, as NumPy or PyTorch names it, got ") +
        name.c_str());
  usesTorch = usesTorch.value_or(nb::cast<bool>(described[1]));
}

/// Returns where PyTorch is to allocate the results, or None to leave them to NumPy.
nb::object Call::chooseTorchDevice() const {
  if (!deviceObject.is_none())
    return nb::borrow(deviceObject);
  if (!device || !isCuda(*device))
    return usesTorch.value_or(false) ? nb::object(nb::str("cpu")) : nb::none();
  if (!*usesTorch)
    refuse("only PyTorch's results can be allocated on a GPU; pass 'out'");
  return nb::str(("cuda:" + std::to_string(device->device_id)).c_str());
}

nb::object Call::allocateResults() {
  std::vector<OpsmithShape> shapes(results.size());
  check(opsmith_infer(op, values, op->parameter_count, dtype ? &*dtype : nullptr, shapes.data(),
                      op->result_count, &context));
  nb::object torchDevice = chooseTorchDevice();
  nb::list outputs;
  for (const OpsmithShape &shape : shapes) {
    nb::list dims;
    for (int64_t dim : std::span(shape.dims, shape.rank))
      dims.append(dim);
    outputs.append(frameworks("empty")(op->name, dims, dtype_info[dtype_number(shape.dtype)].name,
                                       torchDevice));
  }
  return results.size() == 1 ? nb::object(outputs[0]) : nb::tuple(outputs);
}

void Call::convertResults(nb::handle outputs) {
  bool isSequence = nb::isinstance<nb::tuple>(outputs) || nb::isinstance<nb::list>(outputs);
  if ((isSequence ? nb::len(outputs) : 1) != results.size())
    refuse("'out' must hold " + std::to_string(results.size()) + " tensor(s)");
  for (size_t i = 0; i < results.size(); ++i) {
    OpsmithValue &value = values[parameters.size() + i];
    value =
        addTensor(isSequence ? nb::object(outputs[i]) : outputs, results[i], /*isWritten=*/true);
    int actual = dtype_number(value.as.tensor->dtype);
    if (dtype && results[i]->flags & OPSMITH_PARAMETER_FREE_DTYPE && actual != dtype_number(*dtype))
      refuse(std::string("'dtype' is ") + dtype_info[dtype_number(*dtype)].name +
             ", but 'out' is " + (actual < 0 ? "not" : dtype_info[actual].name));
  }
}

OpsmithValue Call::addTensor(nb::handle object, const OpsmithParameter *about, bool isWritten) {
  const Tensor &tensor = tensors.emplace_front(object, isWritten, Subject{op, about->name});
  usesTorch = usesTorch.value_or(tensor.isTorch());
  device = device.value_or(tensor.get().device);
  if (isWritten && tensor.isTorch())
    writtenTorchTensors.push_back(object);
  return opsmith_tensor(&tensor.get());
}

void Call::check(OpsmithStatus status) const {
  if (status != OPSMITH_OK)
    fail(status, context.message);
}

} // namespace opsmith::python
