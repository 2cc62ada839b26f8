// opsmith list: the ops of a source or of a shared library.
#include "codegen/library/Tables.h"
#include "compiler/jit/Engine.h"
#include "tools/opsmith/Commands.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace opsmith {

cl::SubCommand listCommand("list", "Print the ops of a shared library or a source");

static cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("<library.so|source.mlir>"),
                                 cl::sub(listCommand), cl::cat(flagCategory()));

static Expected<const OpsmithLibrary *> openShared() {
  SmallString<128> absolute(path);
  if (std::error_code error = sys::fs::make_absolute(absolute))
    return createFileError(path, error);
  std::string problem;
  auto library = sys::DynamicLibrary::getPermanentLibrary(absolute.c_str(), &problem);
  if (!library.isValid())
    return createStringError("cannot load " + problem);
  void *getter = library.getAddressOfSymbol(sharedLibraryGetter);
  if (!getter)
    return createStringError("'" + path + "' was not made by opsmith");
  const OpsmithLibrary *ops = reinterpret_cast<const OpsmithLibrary *(*)()>(getter)();
  if (ops->abi_version > OPSMITH_ABI_VERSION)
    return createStringError("'" + path + "' was made by a newer opsmith");
  return ops;
}

static Expected<const OpsmithLibrary *> openSource(Engine &engine) {
  if (Error error = engine.getProgram().addFile(path))
    return error;
  if (Error error = engine.start("native", /*optimizes=*/true))
    return error;
  return engine.getLibrary();
}

Error list() {
  if (StringRef(path).ends_with(".a"))
    return createStringError("a static library cannot be loaded; list its sources instead");
  Engine engine;
  Expected<const OpsmithLibrary *> library =
      StringRef(path).ends_with(".so") || StringRef(path).contains(".so.") ? openShared()
                                                                           : openSource(engine);
  if (!library)
    return library.takeError();
  for (const OpsmithOp *op : ArrayRef((*library)->ops, (*library)->op_count)) {
    outs() << op->signature << '\n';
    if (*op->doc)
      for (StringRef line : split(op->doc, '\n'))
        outs() << "    " << line << '\n';
  }
  return Error::success();
}

} // namespace opsmith
