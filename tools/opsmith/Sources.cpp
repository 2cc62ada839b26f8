#include "tools/opsmith/Sources.h"
#include "codegen/common/Programs.h"
#include "tools/common/Prefix.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace opsmith {

/// A wheel's prefix is its Python package, and a build folder has that package in `python/`.
static std::string findPackageFolder() {
  return pathInPrefix(sys::fs::exists(pathInPrefix("lang.py")) ? ".." : "python");
}

static Error runExporter(StringRef path, StringRef output, StringRef originsFile) {
  std::string name = sys::Process::GetEnv("OPSMITH_PYTHON").value_or("python3");
  std::string folder = findPackageFolder(), problem;
  ErrorOr<std::string> python = sys::findProgramByName(name);
  constexpr StringLiteral script = "import sys; sys.path[0] = sys.argv[1];"
                                   "from opsmith._python.export import main; main(*sys.argv[2:])";
  int status =
      python
          ? sys::ExecuteAndWait(*python, {*python, "-c", script, folder, path, output, originsFile},
                                std::nullopt, {}, 0, 0, &problem)
          : -1;
  if (status == -1)
    return createStringError("'" + path + "' needs Python, and '" + name +
                             "' cannot be run; set OPSMITH_PYTHON to a Python that has NumPy");
  return status ? createStringError("'" + *python + "' could not read the ops of '" + path + "'")
                : Error::success();
}

Error addFile(Program &program, StringRef path) {
  if (!path.ends_with(".py"))
    return program.addFile(path);
  if (Error error = readFile(path).takeError())
    return error;
  std::string origins;
  Expected<std::string> text =
      runOnFiles({}, [&](ArrayRef<std::string>, const std::string &output) -> Error {
        if (Error error = runExporter(path, output, output + ".origins"))
          return error;
        return readFile(output + ".origins").moveInto(origins);
      });
  if (!text)
    return text.takeError();
  return program.addSource(*text, ("<the ops of " + sys::path::filename(path) + ">").str(),
                           origins);
}

Error withOrigins(Error error, const SourceLines &lines) {
  return handleErrors(std::move(error), [&](const SourceError &about) {
    std::string text = about.message();
    SmallVector<StringRef> parts;
    unsigned number = 0;
    if (Regex("(<the ops of [^\n]*>):([0-9]+):[0-9]+").match(text, &parts) &&
        to_integer(parts[2], number)) {
      SourceLine line = lines.find(parts[1], number);
      text.replace(parts[0].data() - text.data(), parts[0].size(),
                   line.file + ":" + std::to_string(line.number));
      text = Regex("a def with the clause 'gradient of @([^']*)'")
                 .sub("an op with @opsmith.op(gradient_of=\\1)", text);
    }
    return make_error<SourceError>(text, std::nullopt);
  });
}

} // namespace opsmith
