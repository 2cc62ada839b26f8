// opsmith run: compiles an op, calls it, and prints or saves what it wrote.
#include "tools/opsmith/CallCommand.h"
#include "tools/opsmith/Invocation.h"

using namespace llvm;

namespace opsmith {

namespace {

class RunCommand : public CallCommand {
public:
  RunCommand() : CallCommand("run", "Compile one op, call it, and print or save its results") {}
  Error run() override;

private:
  cl::list<std::string> files{
      "o", cl::value_desc("[name=]file.npy"), here, ours,
      cl::desc("Save an output there, and do not print it: the named one, or else the next")};
  cl::opt<unsigned> indexBits{"index-bits", cl::value_desc("32|64"), here, ours,
                              cl::desc("The index width that the simulator forces")};
  cl::opt<bool> reference{"O0", here, ours,
                          cl::desc("Serial scalar loops, with every access checked")};
};

} // namespace

/// Returns the file for each output, which is empty for one that is printed.
static Expected<std::vector<std::string>> assignFiles(ArrayRef<std::string> flags,
                                                      ArrayRef<StringRef> outputs) {
  std::vector<std::string> paths(outputs.size());
  for (StringRef flag : flags) {
    auto [name, path] = splitName(flag);
    size_t number =
        name.empty() ? find(paths, "") - paths.begin() : find(outputs, name) - outputs.begin();
    if (!path.ends_with(".npy"))
      return createStringError("-o takes a file that ends in .npy, got '" + path + "'");
    if (number == outputs.size() || !paths[number].empty())
      return createStringError("there is no output left for '-o " + flag + "'; the op writes " +
                               (outputs.empty() ? "nothing" : join(outputs, ", ")));
    if (is_contained(paths, path))
      return createStringError("'" + path + "' is named for two outputs");
    paths[number] = path;
  }
  return paths;
}

Error RunCommand::run() {
  if (indexBits.getNumOccurrences() && indexBits != 32 && indexBits != 64)
    return createStringError("--index-bits is 32 or 64");
  if (indexBits.getNumOccurrences() && place != Place::Simulator)
    return createStringError("--index-bits needs --target simulator");
  // The flags are read first, since with -g the linker resets them.
  std::vector<std::string> words, paths, flags = files;
  if (Error error = getWords().moveInto(words))
    return error;
  bool onGpu = place != Place::Cpu;
  Expected<const OpsmithOp &> op = start(!reference, indexBits);
  if (!op)
    return op.takeError();
  Invocation invocation(*op);
  auto outputs = invocation.getOutputs();
  if (Error error = assignFiles(flags, to_vector(make_first_range(outputs))).moveInto(paths))
    return error;
  if (Error error = invocation.prepare(words, onGpu))
    return error;
  if (Error error = invocation.run())
    return error;
  for (auto [output, path] : zip(outputs, paths)) {
    if (Error error = path.empty() ? Error::success() : output.second->save(path))
      return error;
    if (path.empty()) {
      output.second->print(outs() << output.first << " = ", invocation.getContext());
      outs() << '\n';
    }
  }
  return Error::success();
}

std::unique_ptr<Command> makeRunCommand() { return std::make_unique<RunCommand>(); }

} // namespace opsmith
