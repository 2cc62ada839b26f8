// opsmith list: the ops of a source or of a shared library.
#include "compiler/jit/Engine.h"
#include "tools/common/Loader.h"
#include "tools/opsmith/Commands.h"

using namespace llvm;

namespace opsmith {

cl::SubCommand listCommand("list", "Print the ops of a shared library or a source");

static cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("<library.so|source.mlir>"),
                                 cl::sub(listCommand), cl::cat(flagCategory()));

static Expected<const OpsmithLibrary *> openShared(LoadedLibrary &loaded) {
  loaded = loadLibrary(StringRef(path).contains('/') ? path.getValue() : "./" + path);
  if (!loaded.library)
    return createStringError(loaded.problem);
  return loaded.library;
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
  LoadedLibrary loaded;
  Expected<const OpsmithLibrary *> library =
      StringRef(path).ends_with(".so") || StringRef(path).contains(".so.") ? openShared(loaded)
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
