// opsmith list: the ops of a source or of a shared library.
#include "compiler/jit/Engine.h"
#include "tools/common/Loader.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Sources.h"

using namespace llvm;

namespace opsmith {

namespace {

class ListCommand : public Command {
public:
  ListCommand() : Command("list", "Print the ops of a shared library or a source") {}
  Error run() override;

private:
  Expected<const OpsmithLibrary *> openShared(LoadedLibrary &loaded) const;
  Expected<const OpsmithLibrary *> openSource(Engine &engine) const;

  cl::opt<std::string> path{cl::Positional, cl::Required, cl::desc("<library.so|source.mlir>"),
                            here, ours};
};

} // namespace

Expected<const OpsmithLibrary *> ListCommand::openShared(LoadedLibrary &loaded) const {
  loaded = loadLibrary(StringRef(path).contains('/') ? path.getValue() : "./" + path);
  if (!loaded.library)
    return createStringError(loaded.problem);
  return loaded.library;
}

Expected<const OpsmithLibrary *> ListCommand::openSource(Engine &engine) const {
  if (Error error = addFile(engine.getProgram(), path))
    return error;
  if (Error error = engine.start({}))
    return error;
  return engine.getLibrary();
}

Error ListCommand::run() {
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

std::unique_ptr<Command> makeListCommand() { return std::make_unique<ListCommand>(); }

} // namespace opsmith
