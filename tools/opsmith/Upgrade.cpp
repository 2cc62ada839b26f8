// opsmith upgrade: rewrites what an earlier release accepted in a source and this one refuses, so
// that the source keeps its meaning. Each such error says what to write. All other text is kept.
#include "codegen/common/Programs.h"
#include "dialects/analysis/Exclusions.h"
#include "tools/opsmith/Command.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace opsmith {

namespace {

class UpgradeCommand : public Command {
public:
  UpgradeCommand() : Command("upgrade", "Rewrite a source of an earlier release for this one") {}
  Error run() override;

private:
  Error readInto(Program &program, StringRef text) const;
  Expected<std::optional<Upgrade>> findUpgrade(StringRef text) const;
  Error apply(const Upgrade &upgrade, std::string &text, size_t start) const;
  Error warnOfLostDTypes(StringRef text) const;

  cl::list<std::string> sources{cl::Positional, cl::OneOrMore,
                                cl::desc("[<the sources that it calls>...] <source.mlir>"), here,
                                ours};
  cl::opt<std::string> outputPath{"o", cl::value_desc("path"), here, ours,
                                  cl::desc("Where to write it, which may be the source itself "
                                           "(default: standard output)")};
};

/// How many words and numbers after an op's name are searched for the one that its error is about.
constexpr int mostTokens = 256;

} // namespace

/// Reads the sources, with the text in place of the last one.
Error UpgradeCommand::readInto(Program &program, StringRef text) const {
  for (const std::string &path : drop_end(sources))
    if (Error error = program.addFile(path))
      return createStringError(toString(std::move(error)));
  return program.addSource(text, sources[sources.size() - 1]);
}

/// Returns an error only if the text has one with no upgrade.
Expected<std::optional<Upgrade>> UpgradeCommand::findUpgrade(StringRef text) const {
  Program program;
  std::optional<Upgrade> found;
  if (Error error =
          handleErrors(readInto(program, text), [&](std::unique_ptr<SourceError> problem) {
            found = problem->upgrade;
            return found ? Error::success() : Error(std::move(problem));
          }))
    return error;
  return found;
}

static bool isSameNumber(StringRef first, StringRef second) {
  long double x = 0, y = 0;
  return first == second || (to_float(first, x) && to_float(second, y) &&
                             static_cast<double>(x) == static_cast<double>(y));
}

/// An error has the place of its op, in which the number may occur twice: `load %x[300] else 300`.
/// The right one is the one whose replacement removes the error, and brings no other.
Error UpgradeCommand::apply(const Upgrade &upgrade, std::string &text, size_t start) const {
  Regex token("//|-?[%@]?[[:alnum:]_.]+([eE][-+][0-9]+)?");
  StringRef rest = StringRef(text).substr(start + upgrade.offset);
  size_t line = StringRef(text).drop_back(rest.size()).count('\n') + 1;
  Error failure = createStringError(
      "the number " + upgrade.written + " does not fit the dtype that line " + Twine(line) +
      " gives it, and is not written there; replace it by " + upgrade.meant);
  SmallVector<StringRef> match;
  for (int tried = 0; tried < mostTokens && token.match(rest, &match); ++tried) {
    rest = rest.substr(match[0].end() - rest.begin());
    if (!isSameNumber(match[0], upgrade.written))
      continue;
    std::string changed = text;
    changed.replace(match[0].data() - text.data(), match[0].size(), upgrade.meant);
    Expected<std::optional<Upgrade>> next = findUpgrade(changed);
    if (next && *next == upgrade)
      continue;
    consumeError(std::move(failure));
    failure = next.takeError();
    if (!failure) {
      text = changed;
      break;
    }
  }
  return failure;
}

/// A generic op still compiles if a number fits only some of its dtypes, and no one number keeps
/// its meaning for the others.
Error UpgradeCommand::warnOfLostDTypes(StringRef text) const {
  Program program;
  if (Error error = readInto(program, text))
    return error;
  for (DefOp def : program.getDefs())
    for (const Exclusion &exclusion : exclusionsOf(def))
      if (exclusion.literal)
        errs() << "opsmith: warning: @" << def.getDefName() << " now refuses some calls, since "
               << exclusion.reason << "\n";
  return Error::success();
}

Error UpgradeCommand::run() {
  std::string text;
  if (Error error = readFile(sources[sources.size() - 1]).moveInto(text))
    return error;
  // Offsets do not count a byte order mark.
  size_t start = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  while (true) {
    std::optional<Upgrade> next;
    if (Error error = findUpgrade(text).moveInto(next))
      return error;
    if (!next)
      break;
    if (Error error = apply(*next, text, start))
      return error;
  }
  if (Error error = warnOfLostDTypes(text))
    return error;
  if (!outputPath.empty() && outputPath != "-")
    return writeFile(outputPath, text);
  outs() << text;
  return Error::success();
}

std::unique_ptr<Command> makeUpgradeCommand() { return std::make_unique<UpgradeCommand>(); }

} // namespace opsmith
