#include "tools/python/native/Call.h"
#include "runtime/generated.h"
#include "tools/python/native/Numbers.h"
#include "tools/python/native/Subscript.h"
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
  OpsmithValue convertArgument(nb::handle object, const OpsmithParameter *about);
  OpsmithValue convertTensorOrNumber(nb::handle object, Subject subject);
  void chooseDType();
  nb::object chooseTorchDevice() const;
  nb::object allocateResults();
  void convertResults(nb::handle outputs);
  nb::object allocateList(int32_t result, const OpsmithShape &first, nb::handle empty,
                          nb::handle torchDevice);
  const DLTensor &addTensor(nb::handle object, Subject subject, bool isWritten);
  OpsmithValue addList(nb::handle object, Subject subject, bool isWritten);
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
  std::forward_list<std::pair<nb::tuple, std::vector<DLTensor>>> tensorLists;
  std::forward_list<Subscript> subscripts;
  std::vector<nb::object> writtenTorchTensors;
  OpsmithContext context = opsmith_context();
};

} // namespace

bool choosesDevice(const OpsmithOp *op) {
  return op->result_count &&
         std::none_of(op->parameters, op->parameters + op->parameter_count, [](auto *each) {
           return each->kind == OPSMITH_PARAMETER_TENSOR ||
                  each->kind == OPSMITH_PARAMETER_TENSOR_LIST;
         });
}

nb::object call(const OpsmithOp *op, const nb::args &positional, const nb::kwargs &keywords) {
  Call call(op);
  call.match(positional, keywords);
  return call.run();
}

void Call::match(const nb::args &positional, const nb::kwargs &keywords) {
  size_t most = std::ranges::count_if(parameters, [](const OpsmithParameter *each) {
    return !(each->flags & OPSMITH_PARAMETER_FLAG_KEYWORD);
  });
  if (positional.size() > most)
    refuse("takes at most " + std::to_string(most) + " positional argument(s), got " +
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
    } else if (is("dtype") && op->flags & OPSMITH_OP_FLAG_FREE_DTYPE) {
      dtypeObject = value;
    } else if (is("device") && choosesDevice(op)) {
      deviceObject = value;
    } else {
      refuse(std::string("there is no parameter ") + nb::repr(key).c_str());
    }
  }
}

nb::object Call::run() {
  for (size_t i = 0; i < parameters.size(); ++i)
    values[i] = convertArgument(given[i], parameters[i]);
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
  if (status == OPSMITH_OK || status == OPSMITH_ERROR_CHECK || status == OPSMITH_ERROR_LINALG)
    for (nb::handle tensor : writtenTorchTensors)
      frameworks("note_write")(tensor);
  check(status);
  return outputs;
}

OpsmithValue Call::convertArgument(nb::handle object, const OpsmithParameter *about) {
  Subject subject{op, about->name};
  bool isWritten = about->flags & OPSMITH_PARAMETER_FLAG_MUTATED;
  if (!object || (object.is_none() && about->default_text))
    return opsmith_default();
  switch (about->kind) {
  case OPSMITH_PARAMETER_TENSOR:
    if (about->flags & OPSMITH_PARAMETER_FLAG_OR_NUMBER)
      return convertTensorOrNumber(object, subject);
    return opsmith_tensor(&addTensor(object, subject, isWritten));
  case OPSMITH_PARAMETER_TENSOR_LIST:
    return addList(object, subject, isWritten);
  case OPSMITH_PARAMETER_INDEX:
    return toIndex(object, subject);
  case OPSMITH_PARAMETER_INDICES:
    return toIndices(object, subject, OPSMITH_MAX_RANK, lists.emplace_front());
  case OPSMITH_PARAMETER_SIZES:
    return toIndices(object, subject, INT32_MAX, lists.emplace_front());
  case OPSMITH_PARAMETER_SUBSCRIPT:
    return subscripts.emplace_front(object, subject).get();
  default:
    return toScalar(object, subject);
  }
}

/// Nested lists take the dtype of the first tensor, as they do when NumPy assigns them. NumPy's
/// scalars have buffers, but are no sequences, and count as numbers.
OpsmithValue Call::convertTensorOrNumber(nb::handle object, Subject subject) {
  PyObject *raw = object.ptr();
  if (PyList_Check(raw) || PyTuple_Check(raw)) {
    int first = parameters[0]->kind == OPSMITH_PARAMETER_TENSOR && !tensors.empty() &&
                        values[0].kind == OPSMITH_VALUE_TENSOR
                    ? dtype_number(values[0].as.tensor->dtype)
                    : -1;
    const char *name = dtype_info[first < 0 || first == DTYPE_BF16 ? DTYPE_F64 : first].name;
    return opsmith_tensor(&addTensor(toArray(object, name, subject), subject, /*isWritten=*/false));
  }
  bool isNumber = PyLong_Check(raw) || PyFloat_Check(raw) ||
                  (PyObject_CheckBuffer(raw) ? !PySequence_Check(raw) : !isTensor(object));
  return isNumber ? toScalar(object, subject)
                  : opsmith_tensor(&addTensor(object, subject, /*isWritten=*/false));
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

static nb::object allocate(const OpsmithOp *op, const OpsmithShape &shape, nb::handle empty,
                           nb::handle torchDevice) {
  nb::list dims;
  for (int64_t dim : std::span(shape.dims, shape.rank))
    dims.append(dim);
  return empty(op->name, dims, dtype_info[dtype_number(shape.dtype)].name, torchDevice);
}

nb::object Call::allocateResults() {
  std::vector<OpsmithShape> shapes(results.size());
  check(opsmith_infer(op, values, op->parameter_count, dtype ? &*dtype : nullptr, shapes.data(),
                      op->result_count, &context));
  nb::object torchDevice = chooseTorchDevice(), empty = frameworks("empty");
  nb::list outputs;
  for (int32_t i = 0; i < op->result_count; ++i)
    outputs.append(results[i]->kind == OPSMITH_PARAMETER_TENSOR_LIST
                       ? allocateList(i, shapes[i], empty, torchDevice)
                       : allocate(op, shapes[i], empty, torchDevice));
  return results.size() == 1 ? nb::object(outputs[0]) : nb::tuple(outputs);
}

nb::object Call::allocateList(int32_t result, const OpsmithShape &first, nb::handle empty,
                              nb::handle torchDevice) {
  nb::object items = nb::steal(PyList_New(first.item_count));
  if (!items.is_valid()) {
    PyErr_Clear();
    Subject{op, results[result]->name}.refuse(OPSMITH_ERROR_MEMORY,
                                              "would have " + std::to_string(first.item_count) +
                                                  " items, for which there is no memory");
  }
  std::vector<OpsmithShape> shapes(
      results[result]->flags & OPSMITH_PARAMETER_FLAG_RAGGED ? first.item_count : 0);
  if (!shapes.empty())
    check(opsmith_infer_items(op, values, op->parameter_count, dtype ? &*dtype : nullptr, result,
                              shapes.data(), first.item_count, &context));
  for (int64_t i = 0; i < first.item_count; ++i)
    PyList_SET_ITEM(
        items.ptr(), i,
        allocate(op, shapes.empty() ? first : shapes[i], empty, torchDevice).release().ptr());
  return items;
}

void Call::convertResults(nb::handle outputs) {
  bool isOneList = results.size() == 1 && results[0]->kind == OPSMITH_PARAMETER_TENSOR_LIST;
  bool isSequence =
      !isOneList && (nb::isinstance<nb::tuple>(outputs) || nb::isinstance<nb::list>(outputs));
  if ((isSequence ? nb::len(outputs) : 1) != results.size())
    refuse("'out' must hold " + std::to_string(results.size()) + " tensor(s)");
  for (size_t i = 0; i < results.size(); ++i) {
    nb::object output = isSequence ? nb::object(outputs[i]) : nb::borrow(outputs);
    Subject subject{op, results[i]->name};
    OpsmithValue &value = values[parameters.size() + i];
    bool isList = results[i]->kind == OPSMITH_PARAMETER_TENSOR_LIST;
    value = isList ? addList(output, subject, /*isWritten=*/true)
                   : opsmith_tensor(&addTensor(output, subject, /*isWritten=*/true));
    if (!dtype || !(results[i]->flags & OPSMITH_PARAMETER_FLAG_FREE_DTYPE) ||
        (isList && !value.as.tensor_list.count))
      continue;
    int actual = dtype_number((isList ? value.as.tensor_list.items : value.as.tensor)->dtype);
    if (actual != dtype_number(*dtype))
      refuse(std::string("'dtype' is ") + dtype_info[dtype_number(*dtype)].name +
             ", but 'out' is " + (actual < 0 ? "not" : dtype_info[actual].name));
  }
}

const DLTensor &Call::addTensor(nb::handle object, Subject subject, bool isWritten) {
  const Tensor &tensor = tensors.emplace_front(object, isWritten, subject);
  usesTorch = usesTorch.value_or(tensor.isTorch());
  device = device.value_or(tensor.get().device);
  if (isWritten && tensor.isTorch())
    writtenTorchTensors.push_back(nb::borrow(object));
  return tensor.get();
}

OpsmithValue Call::addList(nb::handle object, Subject subject, bool isWritten) {
  if (lengthOfSequence(object) < 0)
    subject.refuse(OPSMITH_ERROR_TYPE, "must be a list of tensors, got " + typeName(object));
  auto &[held, items] = tensorLists.emplace_front(nb::tuple(object), std::vector<DLTensor>());
  items.reserve(held.size());
  for (nb::handle item : held) {
    if (void *data = items.empty() ? nullptr : tensors.front().findDataOfTwin(item, isWritten))
      items.emplace_back(tensors.front().get()).data = data;
    else
      items.push_back(addTensor(item, subject[items.size()], isWritten));
  }
  return opsmith_tensor_list(items.data(), std::ssize(items));
}

void Call::check(OpsmithStatus status) const {
  if (status != OPSMITH_OK)
    fail(status, context.message);
}

} // namespace opsmith::python
