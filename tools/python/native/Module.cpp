// The extension module. It links neither LLVM nor the runtime: it opens compiled libraries, and the
// JIT's library only when a source is given.
#include "compiler/jit/Private.h"
#include "runtime/room.h"
#include "tools/common/Loader.h"
#include "tools/python/native/Exit.h"
#include "tools/python/native/Inspection.h"
#include "tools/python/native/Op.h"
#include <nanobind/stl/string.h>
#include <span>
#include <vector>

namespace opsmith::python {
namespace {

struct Ops {
  const OpsmithLibrary *library;
  std::shared_ptr<void> owner;
  decltype(&opsmith_jit_kernel_count) countKernels = nullptr;
  std::string warning = {};
};

} // namespace

static Ops load(const nb::bytes &path) {
  LoadedLibrary loaded = loadLibrary(path.c_str());
  if (!loaded.library)
    fail(OPSMITH_ERROR_UNSUPPORTED, loaded.problem);
  return {loaded.library, loaded.handle};
}

/// The JIT's library stays loaded, since LLVM cannot be unloaded.
static void *openJit(const nb::bytes &jitPath) {
  // LLVM and MLIR map about 310 MB, and their constructors abort if those leave nothing over.
  constexpr size_t megabytesToLoad = 384;
  void *handle = dlopen(jitPath.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (!handle && !has_room(megabytesToLoad))
    fail(OPSMITH_ERROR_MEMORY, "loading the JIT takes " + std::to_string(megabytesToLoad) +
                                   " MB of memory, and less is left");
  handle = handle ? handle : dlopen(jitPath.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(OPSMITH_ERROR_UNSUPPORTED,
         std::string("cannot load ") + dlerror() + ". The JIT needs a full install of opsmith");
  return handle;
}

#define OPSMITH_FIND(function) reinterpret_cast<decltype(&(function))>(dlsym(handle, #function))

/// Each source is a tuple of bytes: its name, its text and its origins.
static Ops jit(const nb::bytes &jitPath, const nb::list &namedTexts, const std::string &cpu,
               bool reference, bool debug) {
  void *handle = openJit(jitPath);
  OpsmithJitOptions options{sizeof options, reference, cpu.c_str(), debug};
  OpsmithJit *created = nullptr;
  std::vector<OpsmithSource> sources;
  for (nb::handle source : namedTexts) {
    auto name = nb::cast<nb::bytes>(source[0]), text = nb::cast<nb::bytes>(source[1]);
    sources.push_back(
        {text.c_str(), text.size(), name.c_str(), nb::cast<nb::bytes>(source[2]).c_str()});
  }
  OpsmithStatus status = OPSMITH_FIND(opsmith_private_jit_from_sources)(
      sources.data(), sources.size(), &options, &created);
  std::shared_ptr<OpsmithJit> owner(created, OPSMITH_FIND(opsmith_jit_destroy));
  if (status != OPSMITH_OK)
    fail(status, created ? OPSMITH_FIND(opsmith_jit_error)(created) : "there is no memory left");
  return {OPSMITH_FIND(opsmith_jit_library)(created), owner, OPSMITH_FIND(opsmith_jit_kernel_count),
          OPSMITH_FIND(opsmith_jit_warning)(created)};
}

static nb::object inspect(const nb::bytes &jitPath, nb::handle op, bool times,
                          const nb::tuple &arguments, const nb::dict &keywords) {
  void *handle = openJit(jitPath);
  return inspectCall(
      op, times ? OPSMITH_FIND(opsmith_private_bench) : OPSMITH_FIND(opsmith_jit_explain),
      arguments, keywords);
}

static nb::object chart(const nb::bytes &jitPath, const std::string &sweep,
                        const std::string &sizeName, nb::handle title) {
  void *handle = openJit(jitPath);
  return takeText(OPSMITH_FIND(opsmith_private_chart)(
      sweep.c_str(), sizeName.c_str(), title.is_none() ? nullptr : nb::str(title).c_str()));
}

#undef OPSMITH_FIND

static void define(nb::module_ &module) {
  // Ops live in module globals, which Python does not promise to free at exit.
  nb::set_leak_warnings(false);
  defineOpType(module);
  nb::class_<Ops>(module, "Ops")
      .def("list",
           [](const Ops &self) {
             nb::list ops;
             for (const OpsmithOp *op : std::span(self.library->ops, self.library->op_count))
               ops.append(wrap(op, self.owner));
             return ops;
           })
      .def("warning", [](const Ops &self) { return decode(self.warning.c_str()); })
      .def("kernel_count", [](const Ops &self) {
        return self.countKernels ? self.countKernels(static_cast<OpsmithJit *>(self.owner.get()))
                                 : 0;
      });
  module.def("load", load, nb::call_guard<DelayExit>());
  module.def("jit", jit, nb::call_guard<DelayExit>());
  module.def("inspect", inspect, nb::call_guard<DelayExit>());
  module.def("chart", chart, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::call_guard<DelayExit>());
  module.def("defer", defer);
  watchExit();
  module.attr("version") = OPSMITH_VERSION;
}

} // namespace opsmith::python

NB_MODULE(_native, module) { opsmith::python::define(module); }
