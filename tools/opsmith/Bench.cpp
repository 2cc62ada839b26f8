// opsmith bench: the time of a call beside this machine's limits, at one size or at several.
#include "compiler/explain/Bench.h"
#include "codegen/common/Programs.h"
#include "compiler/explain/Plot.h"
#include "tools/opsmith/CallCommand.h"
#include "tools/opsmith/Invocation.h"

using namespace llvm;

namespace opsmith {
using explaining::Measurement;

namespace {

class BenchCommand : public CallCommand {
public:
  BenchCommand() : CallCommand("bench", "Time a call, and compare it with this machine's limits") {}
  Error run() override;

private:
  cl::opt<std::string> sizes{
      "sizes", cl::value_desc("n=64,100|n=64:4096"), here, ours,
      cl::desc(
          "Time it for each size, which stands for that name in the arguments. A range doubles")};
  cl::opt<std::string> plotPath{"plot", cl::value_desc("file.svg"), here, ours,
                                cl::desc("Draw the times over the sizes")};
};

} // namespace

static Expected<std::vector<int64_t>> parseSizes(StringRef flag) {
  auto [name, text] = splitName(flag);
  std::vector<int64_t> sizes;
  for (StringRef part : split(text, ',')) {
    auto [from, to] = part.contains(':') ? part.split(':') : std::pair(part, part);
    int64_t first = 0, last = 0;
    if (name.empty() || isDigit(name[0]) || !to_integer(from.trim(), first, 10) ||
        !to_integer(to.trim(), last, 10) || first < 1 || last < first)
      return createStringError("--sizes takes a name and positive sizes, as in n=64,100 or "
                               "n=64:4096, got '" +
                               flag + "'");
    for (sizes.push_back(first); sizes.back() <= last / 2;)
      sizes.push_back(2 * sizes.back());
  }
  return sizes;
}

/// Replaces each word of the argument's value that is the name.
static std::string substitute(StringRef argument, StringRef name, int64_t size) {
  StringRef value = splitName(argument).second;
  std::string result = argument.drop_back(value.size()).str();
  while (!value.empty()) {
    StringRef word = value.take_while([](char c) { return isAlnum(c) || c == '_'; });
    word = word.empty() ? value.take_front() : word;
    result += word == name ? std::to_string(size) : word.str();
    value = value.drop_front(word.size());
  }
  return result;
}

static Expected<Measurement> measureWith(const OpsmithOp &op, ArrayRef<std::string> words) {
  Invocation invocation(op);
  if (Error error = invocation.prepare(words, /*onGpu=*/false))
    return error;
  return measure(invocation.getCall());
}

Error BenchCommand::run() {
  // The flags are read first, since with -g the linker resets them.
  std::string name = splitName(sizes).first.str(), path = plotPath;
  std::vector<std::string> words;
  std::vector<int64_t> all;
  if (Error error = getWords().moveInto(words))
    return error;
  if (Error error = sizes.getNumOccurrences() ? parseSizes(sizes).moveInto(all) : Error::success())
    return error;
  if (sizes.getNumOccurrences() > 1)
    return createStringError(
        "--sizes can vary only one name; in Python, opsmith.bench takes any function of the size");
  if (place != Place::Cpu)
    return createStringError("'bench' times a CPU alone");
  if (!path.empty() && (all.empty() || !StringRef(path).ends_with(".svg")))
    return createStringError("--plot needs --sizes, and a file that ends in .svg");
  if (!all.empty() &&
      all_of(words, [&](StringRef word) { return substitute(word, name, 1) == word; }))
    return createStringError("no argument has the size '" + name + "', as 'f32[" + name +
                             "]' would");
  Expected<const OpsmithOp &> op = start();
  if (!op)
    return op.takeError();

  std::vector<Measurement> sweep;
  if (all.empty()) {
    if (Error error = measureWith(*op, words).moveInto(sweep.emplace_back()))
      return error;
    outs() << describe(sweep.front());
    return Error::success();
  }
  for (int64_t size : all) {
    auto own = map_to_vector(words, [&](StringRef word) { return substitute(word, name, size); });
    if (Error error = measureWith(*op, own).moveInto(sweep.emplace_back()))
      return error;
    sweep.back().size = static_cast<double>(size);
    // Each row is printed as soon as it is known.
    std::string table = tabulate(sweep.back(), name);
    (outs() << (sweep.size() == 1 ? StringRef(table) : StringRef(table).split('\n').second))
        .flush();
  }
  return path.empty() ? Error::success() : writeFile(path, plot(sweep, op->name, name));
}

std::unique_ptr<Command> makeBenchCommand() { return std::make_unique<BenchCommand>(); }

} // namespace opsmith
