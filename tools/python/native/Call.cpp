#include "tools/python/native/Call.h"
#include "runtime/generated.h"
#include "tools/python/native/Numbers.h"
#include "tools/python/native/Pool.h"
#include "tools/python/native/Scratch.h"
#include "tools/python/native/Subscript.h"
#include <algorithm>
#include <forward_list>
#include <optional>
#include <string_view>

namespace opsmith::python {
namespace {

/// A call with no more elements and no greater index than this takes microseconds. It keeps the
/// GIL, since getting that back from a busy thread takes 5 ms.
constexpr uint64_t briefWork = 4096;

enum Option : uint8_t { Out, DType, Device, Options };

class Call {
public:
  Call(nb::handle self, Callable &callable, bool defersToTorch)
      : self(self), defersToTorch(defersToTorch), callable(callable), op(callable.op),
        parameters(op->parameters, op->parameter_count), results(op->results, op->result_count) {
    context.size = sizeof context;
    memset(&context.threads, 0, offsetof(OpsmithContext, message) - sizeof context.size);
  }

  void match(std::span<PyObject *const> positional, nb::handle keywords);
  nb::object run();

private:
  OpsmithValue convertArgument(nb::handle object, const OpsmithParameter *about);
  OpsmithValue convertTensorOrNumber(nb::handle object, Subject subject);
  void chooseDType();
  nb::object chooseTorchDevice() const;
  nb::object allocateResults();
  nb::object followFormat(int32_t result, nb::object rowMajor);
  void convertResults(nb::handle outputs);
  nb::object allocateList(int32_t result, const OpsmithShape &first, nb::handle torchDevice);
  size_t findKeyword(nb::handle key) const;
  OpsmithStatus enter(bool isBrief, const auto &function);
  OpsmithStatus invoke();
  void noteWork(const OpsmithValue &value);
  void noteWork(uint64_t amount) { work += std::min(amount, 2 * briefWork); }
  nb::handle option(Option which) const {
    PyObject *object = given[parameters.size() + which];
    return object ? object : Py_None;
  }
  const DLTensor &addTensor(nb::handle object, Subject subject, bool isWritten);
  OpsmithValue addList(nb::handle object, Subject subject, bool isWritten);
  void check(OpsmithStatus status) const;
  [[noreturn]] void refuse(const std::string &problem) const {
    fail(OPSMITH_ERROR_TYPE, std::string(op->name) + ": " + problem);
  }

  nb::handle self;
  bool defersToTorch, isDeferred = false;
  Callable &callable;
  const OpsmithOp *op;
  std::span<const OpsmithParameter *const> parameters, results;
  PyObject *given[int{MAX_PARAMETERS} + Options];
  std::optional<DLDataType> dtype;
  // The first tensor decides these.
  std::optional<bool> usesTorch;
  std::optional<DLDevice> device;
  bool hasTorchTensor = false, hasPermutedTensor = false;
  OpsmithValue values[MAX_PARAMETERS]; // the arguments, and then the results
  Pool pool;
  std::pmr::forward_list<Tensor> tensors{&pool};
  std::pmr::forward_list<std::pmr::vector<int64_t>> lists{&pool};
  std::pmr::forward_list<std::pair<nb::tuple, std::pmr::vector<DLTensor>>> tensorLists{&pool};
  std::optional<Subscript> subscript;
  std::pmr::vector<nb::handle> writtenTorchTensors{&pool};
  uint64_t work = 0, kind = 0;
  OpsmithContext context;
  TorchScratch scratch;
};

} // namespace

bool choosesDevice(const OpsmithOp *op) {
  return op->result_count &&
         std::none_of(op->parameters, op->parameters + op->parameter_count, [](auto *each) {
           return each->kind == OPSMITH_PARAMETER_TENSOR ||
                  each->kind == OPSMITH_PARAMETER_TENSOR_LIST;
         });
}

Callable::Callable(const OpsmithOp *op) : op(op), positionalCount(0) {
  auto add = [&](const char *name, bool isTaken) {
    keywords.push_back(nb::steal(isTaken ? PyUnicode_InternFromString(name) : nullptr));
  };
  for (const OpsmithParameter *each : std::span(op->parameters, op->parameter_count)) {
    positionalCount += !(each->flags & OPSMITH_PARAMETER_FLAG_KEYWORD);
    add(each->name, true);
  }
  add("out", op->result_count);
  add("dtype", op->flags & OPSMITH_OP_FLAG_FREE_DTYPE);
  add("device", choosesDevice(op));
}

nb::object call(nb::handle self, Callable &callable, std::span<PyObject *const> positional,
                nb::handle keywords, bool defersToTorch) {
  Call call(self, callable, defersToTorch);
  call.match(positional, keywords);
  return call.run();
}

/// A name in source code is interned, and so is found by its address.
size_t Call::findKeyword(nb::handle key) const {
  const std::vector<nb::object> &names = callable.keywords;
  auto found = std::ranges::find(names, key.ptr(), &nb::object::ptr);
  if (found == names.end())
    found = std::ranges::find_if(names, [&](nb::handle name) {
      return name && PyUnicode_Compare(name.ptr(), key.ptr()) == 0;
    });
  if (found == names.end())
    refuse(std::string("there is no parameter ") + nb::repr(key).c_str());
  return found - names.begin();
}

void Call::match(std::span<PyObject *const> positional, nb::handle keywords) {
  if (positional.size() > callable.positionalCount)
    refuse("takes at most " + std::to_string(callable.positionalCount) +
           " positional argument(s), got " + std::to_string(positional.size()));
  for (size_t i = 0; i < parameters.size() + Options; ++i)
    given[i] = i < positional.size() ? positional[i] : nullptr;
  PyObject *const *named = positional.data() + positional.size();
  for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords.ptr()); ++i)
    if (nb::handle key = PyTuple_GetItem(keywords.ptr(), i);
        std::exchange(given[findKeyword(key)], named[i]))
      refuse(nb::repr(key).c_str() + std::string(" is given twice"));
}

nb::object Call::run() {
  for (size_t i = 0; i < parameters.size() && !isDeferred; ++i)
    values[i] = convertArgument(given[i], parameters[i]);
  if (isDeferred)
    return {};
  if (!option(DType).is_none())
    chooseDType();
  if (!option(Device).is_none() && !option(Out).is_none())
    refuse("'out' decides the device, so 'device' cannot be given too");
  nb::object outputs = nb::borrow(option(Out));
  if (!results.empty()) {
    if (outputs.is_none())
      outputs = allocateResults();
    convertResults(outputs);
  }
  if (isDeferred)
    return {};
  if (device && isCuda(*device) && (*usesTorch || hasTorchStartedCuda())) {
    context.stream = currentStream(device->device_id);
    scratch.serve(context);
  }
  OpsmithStatus status = invoke();
  if (status == OPSMITH_OK || status == OPSMITH_ERROR_CHECK || status == OPSMITH_ERROR_LINALG)
    for (nb::handle tensor : writtenTorchTensors)
      noteTorchWrite(tensor);
  scratch.raiseFailure();
  check(status);
  return outputs;
}

void Call::noteWork(const OpsmithValue &value) {
  if (value.kind == OPSMITH_VALUE_INT)
    noteWork(value.as.int64 < 0 ? -value.as.uint64 : value.as.uint64);
  for (int64_t i = 0; value.kind == OPSMITH_VALUE_INTS && i < value.as.ints.count; ++i)
    noteWork(opsmith_int(value.as.ints.items[i]));
  if (value.kind != OPSMITH_VALUE_TENSOR && value.kind != OPSMITH_VALUE_TENSOR_LIST)
    return;
  for (const DLTensor &tensor :
       value.kind == OPSMITH_VALUE_TENSOR
           ? std::span(value.as.tensor, 1)
           : std::span(value.as.tensor_list.items, value.as.tensor_list.count)) {
    if (work > briefWork)
      return;
    uint64_t elements = 1;
    for (int32_t dim = 0; tensor.shape && dim < tensor.ndim; ++dim)
      elements =
          std::min(elements * std::min<uint64_t>(tensor.shape[dim], 2 * briefWork), 2 * briefWork);
    noteWork(elements + 1);
  }
}

/// Keeps the GIL only if the function is brief, and has run for such tensors, so compiles nothing.
OpsmithStatus Call::enter(bool isBrief, const auto &function) {
  bool isWarm = isBrief && std::ranges::find(callable.warm, kind) != callable.warm.end();
  PyThreadState *released = isWarm ? nullptr : PyEval_SaveThread();
  OpsmithStatus status = function();
  if (released)
    PyEval_RestoreThread(released);
  constexpr size_t mostKinds = 64;
  if (isBrief && !isWarm && status == OPSMITH_OK && callable.warm.size() < mostKinds)
    callable.warm.push_back(kind);
  return status;
}

// A routine may do anything, and a GPU call may wait.
OpsmithStatus Call::invoke() {
  for (const OpsmithValue &value : std::span(values, parameters.size() + results.size()))
    noteWork(value);
  bool isBrief = work <= briefWork && !(op->flags & OPSMITH_OP_FLAG_CALLS_ROUTINES) &&
                 !(device && isCuda(*device)) && !(subscript && subscript->hasArrays());
  return enter(isBrief, [&] {
    return opsmith_call(op, values, op->parameter_count, values + parameters.size(),
                        op->result_count, &context);
  });
}

static bool namesAxes(const OpsmithParameter *about) {
  std::string_view type = about->type;
  return type.starts_with("axes<") || type.starts_with("reversal<");
}

static bool defaultsToAll(const OpsmithParameter *about) {
  return about->default_text && std::string_view(about->default_text) == "None";
}

OpsmithValue Call::convertArgument(nb::handle object, const OpsmithParameter *about) {
  Subject subject{op, about->name};
  bool isWritten = about->flags & OPSMITH_PARAMETER_FLAG_MUTATED;
  // In NumPy, `axis=None` asks for all axes at once. So it cannot stand for any other default.
  if (object && object.is_none() && std::string_view(about->type).starts_with("axis<"))
    subject.refuse(OPSMITH_ERROR_TYPE, "must be an integer, got None; to work on all axes at once, "
                                       "flatten the tensors first");
  if (object && object.is_none() && namesAxes(about) && !defaultsToAll(about))
    subject.refuse(OPSMITH_ERROR_TYPE, "must be an integer or a list of them, got None");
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
    if (about->flags & OPSMITH_PARAMETER_FLAG_OR_LIST && !PyLong_CheckExact(object.ptr()))
      return toIndices(object, subject, OPSMITH_MAX_RANK, lists.emplace_front());
    return toIndex(object, subject);
  case OPSMITH_PARAMETER_INDICES:
    return toIndices(object, subject, OPSMITH_MAX_RANK, lists.emplace_front());
  case OPSMITH_PARAMETER_SIZES:
    return toIndices(object, subject, INT32_MAX, lists.emplace_front());
  case OPSMITH_PARAMETER_SUBSCRIPT:
    return subscript.emplace(object, subject, &pool).get();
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
    const char *name = dtype_info[first < 0 ? DTYPE_F64 : first].name;
    return opsmith_tensor(&addTensor(toArray(object, name, subject), subject, /*isWritten=*/false));
  }
  bool isNumber =
      PyLong_Check(raw) || PyFloat_Check(raw) ||
      (PyObject_CheckBuffer(raw)
           ? !PySequence_Check(raw) && (!nb::hasattr(object, "__dlpack__") || isNumPyScalar(object))
           : !isTensor(object));
  return isNumber ? toScalar(object, subject)
                  : opsmith_tensor(&addTensor(object, subject, /*isWritten=*/false));
}

void Call::chooseDType() {
  NamedDType named = findDType(op, option(DType));
  if (named.dtype < 0)
    refuse(
        std::string("'dtype' must be one of Opsmith's dtypes, as NumPy or PyTorch names it, got ") +
        nb::str(frameworks("describe_dtype")(op->name, option(DType))[0]).c_str());
  dtype = dtype_info[named.dtype].dlpack;
  usesTorch = usesTorch.value_or(named.isTorch);
}

/// Returns where PyTorch is to allocate the results, or None to leave them to NumPy.
nb::object Call::chooseTorchDevice() const {
  if (!option(Device).is_none())
    return nb::borrow(option(Device));
  if (usesTorch.value_or(false))
    return torchDeviceFor(device.value_or(DLDevice{kDLCPU, 0}));
  if (device && isCuda(*device))
    refuse("only PyTorch's results can be allocated on a GPU; pass 'out'");
  return nb::none();
}

nb::object Call::allocateResults() {
  OpsmithShape *shapes =
      std::pmr::polymorphic_allocator<>(&pool).allocate_object<OpsmithShape>(results.size());
  check(enter(/*isBrief=*/true, [&] {
    return opsmith_infer(op, values, op->parameter_count, dtype ? &*dtype : nullptr, shapes,
                         op->result_count, &context);
  }));
  nb::object torchDevice = chooseTorchDevice();
  auto allocateResult = [&](int32_t i) {
    nb::object result = results[i]->kind == OPSMITH_PARAMETER_TENSOR_LIST
                            ? allocateList(i, shapes[i], torchDevice)
                            : allocate(op, shapes[i], torchDevice);
    return hasPermutedTensor && !torchDevice.is_none() ? followFormat(i, result) : result;
  };
  if (results.size() == 1)
    return allocateResult(0);
  nb::list outputs;
  for (int32_t i = 0; i < op->result_count; ++i)
    outputs.append(allocateResult(i));
  return nb::tuple(outputs);
}

nb::object Call::followFormat(int32_t result, nb::object rowMajor) {
  static nb::handle formats;
  if (!formats)
    formats = nb::module_::import_("opsmith._formats").release();
  if (!callable.followsFormats)
    callable.followsFormats = nb::cast<bool>(formats.attr("may_follow")(self));
  if (!*callable.followsFormats)
    return rowMajor;
  nb::list arguments;
  for (PyObject *argument : std::span(given, parameters.size()))
    arguments.append(nb::handle(argument ? argument : Py_None));
  return formats.attr("follow")(self, arguments, result, rowMajor);
}

nb::object Call::allocateList(int32_t result, const OpsmithShape &first, nb::handle torchDevice) {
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
    PyList_SetItem(items.ptr(), i,
                   allocate(op, shapes.empty() ? first : shapes[i], torchDevice).release().ptr());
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
    if (isDeferred || !dtype || !(results[i]->flags & OPSMITH_PARAMETER_FLAG_FREE_DTYPE) ||
        (isList && !value.as.tensor_list.count))
      continue;
    int actual = dtype_number((isList ? value.as.tensor_list.items : value.as.tensor)->dtype);
    if (actual != dtype_number(*dtype))
      refuse(std::string("'dtype' is ") + dtype_info[dtype_number(*dtype)].name +
             ", but 'out' is " + (actual < 0 ? "not" : dtype_info[actual].name));
  }
}

/// Whether the dimensions that move lie in another order than row-major.
static bool isPermuted(const DLTensor &tensor) {
  int64_t outer = INT64_MAX;
  for (int32_t dim = 0; tensor.strides && dim < tensor.ndim; ++dim)
    if (tensor.shape[dim] > 1 && tensor.strides[dim] &&
        std::exchange(outer, tensor.strides[dim]) < tensor.strides[dim])
      return true;
  return false;
}

const DLTensor &Call::addTensor(nb::handle object, Subject subject, bool isWritten) {
  static const DLTensor unused{};
  if (defersToTorch && !isDeferred && isTorchTensor(object))
    isDeferred =
        isWatchedByTorch(object) || (!std::exchange(hasTorchTensor, true) && isTorchInAMode());
  if (isDeferred)
    return unused;
  const Tensor &tensor = tensors.emplace_front(object, isWritten, subject);
  hasPermutedTensor |= tensor.isTorch() && isPermuted(tensor.get());
  usesTorch = usesTorch.value_or(tensor.isTorch());
  device = device.value_or(tensor.get().device);
  if (subject.item <= 0)
    kind = (kind * DTYPE_COUNT + dtype_number(tensor.get().dtype)) * 67 + tensor.get().ndim;
  if (isWritten && tensor.isTorch())
    writtenTorchTensors.push_back(tensor.getObject());
  return tensor.get();
}

OpsmithValue Call::addList(nb::handle object, Subject subject, bool isWritten) {
  if (lengthOfSequence(object) < 0)
    subject.refuse(OPSMITH_ERROR_TYPE, "must be a list of tensors, got " + typeName(object));
  auto &[held, items] =
      tensorLists.emplace_front(nb::tuple(object), std::pmr::vector<DLTensor>(&pool));
  items.reserve(held.size());
  for (nb::handle item : held) {
    if (void *data =
            items.empty() || isDeferred ? nullptr : tensors.front().findDataOfTwin(item, isWritten))
      items.emplace_back(tensors.front().get()).data = data;
    else
      items.push_back(addTensor(item, subject[items.size()], isWritten));
  }
  return opsmith_tensor_list(items.data(), std::ssize(items));
}

void Call::check(OpsmithStatus status) const {
  if (status == OPSMITH_OK)
    return;
  // The line of an op in Python is one of its generated source, which only its origin can place.
  if (nb::object origin = nb::getattr(self, "_origin", nb::none()); !origin.is_none())
    fail(status, nb::str(origin.attr("explain")(decode(context.message))).c_str());
  fail(status, context.message);
}

} // namespace opsmith::python
