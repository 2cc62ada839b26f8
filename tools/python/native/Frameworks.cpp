// What is looked up once is kept for the life of the process. The GIL guards it. A static that is
// initialized by running Python would hold a lock of its own, and could deadlock with that.
#include "tools/python/native/Frameworks.h"
#include "runtime/dtypes.h"
#include <algorithm>

namespace opsmith::python {
namespace {

/// The table behind `__dlpack_c_exchange_api__`, which dlpack.h lacks before 1.2.
struct ExchangeApi {
  uint32_t major, minor;
  const ExchangeApi *older;
  void *allocate, *exportManaged, *importManaged;
  int (*view)(void *object, DLTensor *tensor);
};

struct Torch {
  nb::handle module, tensor, parameter, empty, emptyKeywords, cpu, incrementVersion;
  nb::handle requiresGrad, isGradEnabled, isConj, isNeg, storageOffset, forwardMode, level;
  /// Each gives a true value while a tracer or autocast may be running. An old PyTorch has None for
  /// some.
  nb::handle modeHints[4];
  const ExchangeApi *exchange;
};

} // namespace

static nb::handle kept(nb::object object) { return object.release(); }
/// The handle is null unless the program has imported that module.
static nb::handle importedModule(const char *name) {
  return PyDict_GetItemString(PyImport_GetModuleDict(), name);
}

static nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

//===--- NumPy ------------------------------------------------------------===//

const NumPyArray *NumPyArray::of(nb::handle object) {
  static PyTypeObject *known = nullptr;
  PyTypeObject *type = Py_TYPE(object.ptr());
  if (!known && !hasHeapType(object) && PyObject_CheckBuffer(object.ptr()) &&
      typeName(object) == "numpy.ndarray")
    known = type;
  return type == known ? reinterpret_cast<const NumPyArray *>(object.ptr()) : nullptr;
}

int NumPyArray::findDType() const {
  static_assert(sizeof(long) == sizeof(int64_t));
  constexpr unsigned half = 23;
  // By NumPy's type numbers, in which `long` and `long long` differ.
  static constexpr int8_t dtypes[] = {
      DTYPE_BOOL, DTYPE_I8,  DTYPE_U8,  DTYPE_I16, DTYPE_U16, DTYPE_I32, DTYPE_U32, DTYPE_I64,
      DTYPE_U64,  DTYPE_I64, DTYPE_U64, DTYPE_F32, DTYPE_F64, -1,        DTYPE_C64, DTYPE_C128};
  auto number = static_cast<unsigned>(dtype->number);
  if (dtype->byteOrder == '>')
    return -1;
  return number < std::size(dtypes) ? dtypes[number] : number == half ? DTYPE_F16 : -1;
}

bool isNumPyScalar(nb::handle object) {
  nb::handle numpy = importedModule("numpy");
  return numpy.is_valid() && nb::isinstance(object, numpy.attr("generic"));
}

// A masked array is of a class that Python code defines, and most arguments are not.
void refuseMask(nb::handle object, Subject subject) {
  if (!hasHeapType(object) || !PyObject_CheckBuffer(object.ptr()))
    return;
  nb::handle module = importedModule("numpy.ma");
  if (module.is_valid() && nb::cast<bool>(module.attr("is_masked")(object)))
    subject.refuse(OPSMITH_ERROR_VALUE, "has masked elements, and an op cannot see the mask; pass "
                                        "its .filled(value), or its .data to ignore the mask");
}

//===--- PyTorch ----------------------------------------------------------===//

static const ExchangeApi *findExchangeApi(nb::handle type) {
  constexpr const char *name = "dlpack_exchange_api";
  nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return nullptr;
  const auto *api = static_cast<const ExchangeApi *>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (api && api->major != 1)
    api = api->older;
  return api && api->view ? api : nullptr;
}

/// Null unless PyTorch has been imported.
static const Torch *loadedTorch() {
  static const Torch *torch = nullptr;
  if (torch)
    return torch;
  nb::handle module = importedModule("torch");
  if (!module.is_valid() || !nb::hasattr(module, "nn"))
    return nullptr;
  auto internal = [&](const char *name) {
    return kept(nb::getattr(module.attr("_C"), name, nb::none()));
  };
  return torch = new Torch{module.inc_ref(),
                           kept(module.attr("Tensor")),
                           kept(module.attr("nn").attr("Parameter")),
                           kept(module.attr("empty")),
                           kept(nb::make_tuple(interned("dtype"), interned("device"))),
                           kept(module.attr("device")("cpu")),
                           internal("_increment_version"),
                           interned("requires_grad"),
                           kept(module.attr("is_grad_enabled")),
                           interned("is_conj"),
                           interned("is_neg"),
                           interned("storage_offset"),
                           kept(nb::module_::import_("torch.autograd.forward_ad")),
                           interned("_current_level"),
                           {internal("_is_tracing"), internal("_len_torch_dispatch_stack"),
                            internal("_len_torch_function_stack"),
                            internal("_is_any_autocast_enabled")},
                           findExchangeApi(module.attr("Tensor"))};
}

static const Torch &importTorch() {
  if (!loadedTorch())
    nb::module_::import_("torch");
  return *loadedTorch();
}

bool isTorchTensor(nb::handle object) {
  const Torch *torch = PyObject_CheckBuffer(object.ptr()) ? nullptr : loadedTorch();
  return torch &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(torch->tensor.ptr()));
}

static DLTensor exportTensor(const Torch &torch, nb::handle object, nb::object &owner) {
  DLTensor tensor;
  if (torch.exchange && (object.type().is(torch.tensor) || object.type().is(torch.parameter))) {
    if (torch.exchange->view(object.ptr(), &tensor) == 0)
      return tensor;
    PyErr_Clear();
  }
  owner = torch.module.attr("_C").attr("_to_dlpack")(object);
  return static_cast<DLManagedTensor *>(nb::cast<nb::capsule>(owner).data("dltensor"))->dl_tensor;
}

static bool needsGradient(const Torch &torch, nb::handle tensor) {
  return nb::getattr(tensor, torch.requiresGrad).is(Py_True) && torch.isGradEnabled().is(Py_True);
}

bool isWatchedByTorch(nb::handle tensor) {
  const Torch &torch = *loadedTorch();
  return needsGradient(torch, tensor) ||
         !(tensor.type().is(torch.tensor) || tensor.type().is(torch.parameter));
}

bool isTorchInAMode() {
  return std::ranges::any_of(loadedTorch()->modeHints, [](nb::handle hint) {
    return !hint.is_none() && PyObject_IsTrue(checked(PyObject_CallNoArgs(hint.ptr())).ptr());
  });
}

static void refuseTangent(const Torch &torch, nb::handle tensor, Subject subject) {
  if (PyLong_AsLong(nb::getattr(torch.forwardMode, torch.level).ptr()) >= 0 &&
      !torch.forwardMode.attr("unpack_dual")(tensor).attr("tangent").is_none())
    subject.refuse(OPSMITH_ERROR_VALUE, "has a tangent, and an op has no forward derivative; "
                                        "use reverse mode, or detach() it first");
}

void refuseGradient(nb::handle tensor, Subject subject) {
  const Torch &torch = *loadedTorch();
  if (needsGradient(torch, tensor))
    subject.refuse(OPSMITH_ERROR_VALUE,
                   "requires a gradient, but the op takes it as a number; detach() it first, or "
                   "declare the parameter as a tensor of rank 0");
  refuseTangent(torch, tensor, subject);
}

DLTensor viewTorchTensor(nb::handle object, Subject subject, nb::object &owner) {
  const Torch &torch = *loadedTorch();
  auto ask = [&](nb::handle method) {
    PyObject *self = object.ptr();
    return checked(PyObject_VectorcallMethod(method.ptr(), &self, 1, nullptr));
  };
  refuseTangent(torch, object, subject);
  DLTensor tensor;
  try {
    tensor = exportTensor(torch, object, owner);
  } catch (const nb::python_error &error) {
    frameworks("refuse_transforms")(subject.op->name);
    subject.refuse(OPSMITH_ERROR_TYPE,
                   std::string("cannot be used: ") + nb::str(error.value()).c_str());
  }
  // DLPack hands over the stored values, and drops these lazy operations.
  if ((tensor.dtype.code == kDLComplex && ask(torch.isConj).is(Py_True)) ||
      ask(torch.isNeg).is(Py_True))
    subject.refuse(OPSMITH_ERROR_VALUE,
                   "is a lazy conjugate or negation; call resolve_conj() or resolve_neg() first");
  // A view of a fake tensor, or of freed storage, points just past NULL. No storage is 16 TB long.
  uintptr_t first = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  if (first < uintptr_t{1} << 44 &&
      first == nb::cast<uint64_t>(ask(torch.storageOffset)) * (tensor.dtype.bits / 8))
    tensor.data = nullptr;
  return tensor;
}

// The function's argument became a list before PyTorch had the exchange API.
void noteTorchWrite(nb::handle tensor) {
  const Torch &torch = *loadedTorch();
  if (torch.exchange && !torch.incrementVersion.is_none())
    torch.incrementVersion(nb::make_tuple(tensor));
  else
    frameworks("note_write")(tensor);
}

bool hasTorchStartedCuda() { return nb::cast<bool>(frameworks("has_started_cuda")()); }

void *currentStream(int32_t device) {
  nb::object stream = loadedTorch()->module.attr("_C").attr("_cuda_getCurrentRawStream")(device);
  return reinterpret_cast<void *>(nb::cast<uintptr_t>(stream));
}

nb::object torchDeviceFor(DLDevice device) {
  const Torch &torch = importTorch();
  return isCuda(device) ? torch.module.attr("device")("cuda", device.device_id)
                        : nb::borrow(torch.cpu);
}

//===--- Dtypes and results -----------------------------------------------===//

NamedDType findDType(const OpsmithOp *op, nb::handle object) {
  static PyObject *known = PyDict_New();
  if (PyObject *found = PyDict_GetItem(known, object.ptr())) {
    auto code = static_cast<int>(PyLong_AsLong(found));
    return {code / 2, code % 2 == 1};
  }
  nb::object described = frameworks("describe_dtype")(op->name, object);
  NamedDType named{-1, nb::cast<bool>(described[1])};
  for (int dtype = 0; dtype < DTYPE_COUNT; ++dtype)
    if (strcmp(dtype_info[dtype].name, nb::str(described[0]).c_str()) == 0)
      named.dtype = dtype;
  // Other objects may have a dtype that changes, or would be kept alive.
  if (named.dtype >= 0 && nb::cast<bool>(described[2]))
    nb::handle{known}[object] = 2 * named.dtype + named.isTorch;
  return named;
}

/// Returns null, with a Python error, if the framework refuses.
static PyObject *callEmpty(nb::handle dims, int dtype, nb::handle torchDevice) {
  static PyObject *numpyEmpty = nullptr, *dtypes[2][DTYPE_COUNT] = {};
  const Torch *torch = torchDevice.is_none() ? nullptr : &importTorch();
  if (!torch && !numpyEmpty)
    numpyEmpty = kept(nb::module_::import_("numpy").attr("empty")).ptr();
  PyObject *&known = dtypes[torch != nullptr][dtype];
  const char *name = dtype_info[dtype].name;
  if (!known)
    known = torch ? PyObject_GetAttrString(torch->module.ptr(), name)
                  : PyObject_CallMethod(nb::module_::import_("numpy").ptr(), "dtype", "s", name);
  PyObject *arguments[] = {dims.ptr(), known, torchDevice.ptr()};
  if (!known)
    return nullptr;
  return torch ? PyObject_Vectorcall(torch->empty.ptr(), arguments, 1, torch->emptyKeywords.ptr())
               : PyObject_Vectorcall(numpyEmpty, arguments, 2, nullptr);
}

nb::object allocate(const OpsmithOp *op, const OpsmithShape &shape, nb::handle torchDevice) {
  nb::object dims = checked(PyTuple_New(shape.rank));
  for (int32_t i = 0; i < shape.rank; ++i)
    PyTuple_SetItem(dims.ptr(), i, checked(PyLong_FromLongLong(shape.dims[i])).release().ptr());
  int dtype = dtype_number(shape.dtype);
  if (PyObject *tensor = callEmpty(dims, dtype, torchDevice))
    return nb::steal(tensor);
  nb::python_error error;
  return frameworks("refuse_result")(op->name, dims, dtype_info[dtype].name, torchDevice,
                                     error.value());
}

} // namespace opsmith::python
