#include "tools/python/native/Op.h"
#include "tools/python/native/Call.h"
#include "tools/python/native/Exit.h"
#include <structmember.h>

namespace opsmith::python {
namespace {

struct State {
  std::shared_ptr<void> owner;
  Callable callable;
};

struct Op {
  PyObject head;
  vectorcallfunc vectorcall;
  PyObject *attributes;
  State *state; ///< Null until an op from `defer` is first used.
};

PyTypeObject *opType = nullptr;

} // namespace

static Op &self(PyObject *object) { return *reinterpret_cast<Op *>(object); }

/// An op from `defer` takes the code of the op that its attribute `_compile` returns.
static Callable &callableOf(PyObject *object) {
  if (!self(object).state) {
    nb::object compiled = nb::handle(object).attr("_compile")();
    if (Py_TYPE(compiled.ptr()) != opType || !self(compiled.ptr()).state)
      throw std::invalid_argument("_compile must return a compiled op");
    // Another thread may have come first, while Python ran.
    if (const State &source = *self(compiled.ptr()).state; !self(object).state)
      self(object).state = new State{source.owner, Callable(source.callable.op)};
  }
  return self(object).state->callable;
}

/// Turns what the function throws into a Python error.
static PyObject *guarded(const auto &function) noexcept {
  DelayExit delay;
  try {
    return function().release().ptr();
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

static PyObject *callOp(PyObject *object, PyObject *const *arguments, size_t flaggedCount,
                        PyObject *keywords) {
  auto count = static_cast<size_t>(PyVectorcall_NARGS(flaggedCount));
  return guarded([&] {
    if (nb::object result = call(object, callableOf(object), {arguments, count}, keywords,
                                 /*defersToTorch=*/true))
      return result;
    static nb::handle dispatch;
    if (!dispatch)
      dispatch = nb::object(nb::module_::import_("opsmith._dispatch").attr("call")).release();
    nb::list positional;
    nb::dict named;
    for (PyObject *argument : std::span(arguments, count))
      positional.append(nb::handle(argument));
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); ++i)
      named[nb::handle(PyTuple_GetItem(keywords, i))] = nb::handle(arguments[count + i]);
    return dispatch(nb::handle(object), positional, named);
  });
}

/// `op._run(...)` is the call that PyTorch does not see.
static PyObject *run(PyObject *object, PyObject *const *arguments, Py_ssize_t count,
                     PyObject *keywords) {
  return guarded([&] {
    return call(object, callableOf(object), {arguments, static_cast<size_t>(count)}, keywords,
                /*defersToTorch=*/false);
  });
}

static PyObject *getTraceable(PyObject *object, void *) {
  return guarded([&] {
    return nb::module_::import_("opsmith._tracing").attr("traceable")(nb::handle(object));
  });
}

/// `op.explain` and `op.bench` are functions of `opsmith._inspection`, bound to the op.
static PyObject *getInspector(PyObject *object, void *name) {
  return guarded([&] {
    return nb::module_::import_("opsmith._inspection")
        .attr(static_cast<const char *>(name))
        .attr("__get__")(nb::handle(object));
  });
}

static PyObject *represent(PyObject *object) {
  return guarded(
      [&] { return nb::steal(PyUnicode_FromFormat("<op %s>", callableOf(object).op->signature)); });
}

static PyObject *getSignature(PyObject *object, void *) {
  return guarded([&] {
    const OpsmithOp *op = callableOf(object).op;
    nb::list parameters;
    for (const OpsmithParameter *each : std::span(op->parameters, op->parameter_count))
      parameters.append(nb::make_tuple(each->name,
                                       each->default_text ? decode(each->default_text) : nb::none(),
                                       (each->flags & OPSMITH_PARAMETER_FLAG_KEYWORD) != 0));
    return nb::module_::import_("opsmith._signature")
        .attr("signature")(parameters, op->result_count > 0,
                           (op->flags & OPSMITH_OP_FLAG_FREE_DTYPE) != 0, choosesDevice(op));
  });
}

static PyObject *getDescription(PyObject *object, void *) {
  return guarded([&] { return decode(callableOf(object).op->description); });
}

/// A name makes `copy` return the op itself, and has `pickle` look it up in its module.
static PyObject *reduce(PyObject *object, PyObject *) {
  return PyObject_GetAttrString(object, "__name__");
}

static void destroy(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  Py_XDECREF(self(object).attributes);
  delete self(object).state;
  PyObject_Free(object);
  Py_DECREF(type);
}

void defineOpType(nb::module_ &module) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Op, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Op, attributes), READONLY, nullptr},
      {}};
  static char explainName[] = "explain", benchName[] = "bench_call";
  static PyGetSetDef properties[] = {{"__signature__", getSignature, nullptr, nullptr, nullptr},
                                     {"_description", getDescription, nullptr, nullptr, nullptr},
                                     {"_traceable", getTraceable, nullptr, nullptr, nullptr},
                                     {"explain", getInspector, nullptr, nullptr, explainName},
                                     {"bench", getInspector, nullptr, nullptr, benchName},
                                     {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr},
                                  {"_run",
                                   reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run)),
                                   METH_FASTCALL | METH_KEYWORDS, nullptr},
                                  {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
                         {Py_tp_repr, reinterpret_cast<void *>(represent)},
                         {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
                         {Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {Py_tp_getset, properties},
                         {}};
  PyType_Spec spec{"opsmith.Op", sizeof(Op), 0,
                   Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                       Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  opType = reinterpret_cast<PyTypeObject *>(PyType_FromSpec(&spec));
  if (!opType)
    throw nb::python_error();
  // `torch.compile` traces an object's `__call__`, and cannot look into a C function. Set in this
  // way, the attribute leaves the type's slots alone, so that no other call goes through it.
  nb::object traced = nb::module_::import_("opsmith._tracing").attr("call");
  if (PyObject_GenericSetAttr(reinterpret_cast<PyObject *>(opType), nb::str("__call__").ptr(),
                              traced.ptr()))
    throw nb::python_error();
  PyType_Modified(opType);
  module.attr("Op") = nb::handle(opType);
}

nb::object defer() {
  nb::object object = nb::steal(PyType_GenericAlloc(opType, 0));
  if (!object)
    throw nb::python_error();
  self(object.ptr()).vectorcall = callOp;
  return object;
}

nb::object wrap(const OpsmithOp *op, const std::shared_ptr<void> &owner) {
  nb::object object = defer();
  self(object.ptr()).state = new State{owner, Callable(op)};
  object.attr("__name__") = op->name;
  object.attr("__doc__") =
      decode((op->signature + std::string(*op->doc ? "\n\n" : "") + op->doc).c_str());
  return object;
}

const OpsmithOp &unwrap(nb::handle op) { return *callableOf(op.ptr()).op; }

} // namespace opsmith::python
